// Package report reads the test reports that a target's own commands write: JUnit XML, TAP, and what
// `cargo test` prints. Their content is untrusted.
package report

import (
	"fmt"

	"github.com/patchlane/patchlane/server/internal/language"
)

// The limits on a report.
const (
	MaxBytes = 64 << 20
	MaxTests = 1_000_000
	MaxDepth = 64
	// maxName bounds one level of a test's name, which every test inside it repeats.
	maxName = 1024
)

// Separator joins the names of a test's suites and its own.
const Separator = " > "

// Test is one result. Names may repeat.
type Test struct {
	Name string
	language.Outcome
}

// Results is a whole report.
type Results struct {
	Tests []Test
	// Unfinished says why the report does not end as its format requires.
	Unfinished string
}

func checkSize(data []byte) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)
	}
	return nil
}

var (
	errTooMany = fmt.Errorf("it has more than the limit of %d tests", MaxTests)
	errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d", MaxDepth)
)
