// Package input opens the files that users name, and marks the errors that their input caused.
package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// ErrBad matches an error that the user's own input caused.
var ErrBad = errors.New("bad input")

type badError struct{ error }

func (e badError) Is(target error) bool { return target == ErrBad }
func (e badError) Unwrap() error        { return e.error }

// Bad marks an error, if there is one, as the user's.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return badError{err}
}

// Open opens a file that the user named. "-" is standard input.
func Open(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	return file, Bad(err)
}

// AsText drops a byte-order mark and converts UTF-16.
func AsText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// LineError is a fault in a file, with the place.
type LineError struct {
	Line  int
	Cause error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Cause) }
func (e *LineError) Unwrap() error { return e.Cause }

// Severity reads a severity in any letter case, with or without the contract's prefix.
func Severity(name string) pb.Severity {
	return pb.Severity(pb.Severity_value["SEVERITY_"+strings.TrimPrefix(strings.ToUpper(name), "SEVERITY_")])
}

// ListOfObjects matches the start of a JSON array of objects.
var ListOfObjects = regexp.MustCompile(`^\[\s*[{\]]`)
