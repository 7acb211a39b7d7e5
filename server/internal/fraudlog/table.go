package fraudlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/patchlane/patchlane/server/internal/input"
)

// MaxRowBytes bounds one row of a log or an accounts table.
const MaxRowBytes = 1 << 20

var errRowTooLong = fmt.Errorf("the row is longer than the limit of %d MiB", MaxRowBytes>>20)

var errEmpty = errors.New("the file is empty, so its export may have failed: one with no rows still has a header, or is []")

// errNotARow marks a line that is well formed but plainly no record: a total, or another kind of
// log entry. Such lines are counted, never dropped in silence.
var errNotARow = errors.New("not a record")

// rowFunc takes each record with its line, or the reason that it could not be read. An error from
// it ends the reading.
type rowFunc func(line int, r *row, unreadable error) error

// readTable streams the records of a file of JSON Lines, JSON or CSV.
func readTable(file io.Reader, s *schema, each rowFunc) error {
	in := bufio.NewReaderSize(input.AsText(file), MaxRowBytes)
	head, err := in.Peek(64 << 10)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err != nil && len(bytes.Trim(head, separators+" \"\r\n\x00\x1a")) == 0 {
		return errEmpty
	}
	if err := checkIsText(head); err != nil {
		return err
	}
	if start, ok := jsonDocumentStart(head, s); ok {
		return readJSONDocument(in, start, s, each)
	}
	return newLineReader(s, each).read(in)
}

func checkIsText(head []byte) error {
	// A log that was truncated under its writer starts with a hole of zeros, which is harmless.
	if head = bytes.TrimLeft(head, "\x00"); bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0 {
		return errors.New("this is not UTF-8 text: export it as CSV, JSON or JSON Lines")
	}
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("```")) {
		return errors.New("it starts with a Markdown fence: remove that line, and the one that closes it")
	}
	return nil
}

// deliver checks what every format must and hands the record on.
func deliver(line int, r *row, s *schema, each rowFunc) error {
	found, missing := s.required(r)
	switch {
	case found == 0 || found == 1 && len(missing) > 2:
		return each(line, nil, errNotARow)
	case len(missing) > 0:
		return each(line, nil, s.errMissing(missing))
	case r.clash != "":
		return each(line, nil, fmt.Errorf("%q is given twice, with different values", r.clash))
	}
	for slot := range r.cells {
		if !utf8.ValidString(r.cells[slot].text) {
			return each(line, nil, fmt.Errorf("%s is not UTF-8: save the file as UTF-8", s.columns[slot].name))
		}
	}
	return each(line, r, nil)
}
