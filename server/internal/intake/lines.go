package intake

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// lineReader reads the two formats that can grow a line at a time: JSON Lines and CSV.
type lineReader struct {
	schema *schema
	each   rowFunc
	row    *row
	line   int
	json   bool
	csv    csvReader
	// overlong is set while the rest of a line past the limit is being passed over.
	overlong bool
	// afterCR is set when the last line ended in a carriage return, whose line feed may follow.
	afterCR bool
}

func newLineReader(s *schema, each rowFunc) *lineReader {
	r := s.newRow()
	return &lineReader{schema: s, each: each, row: r, csv: csvReader{schema: s, each: each, row: r}}
}

// read takes every whole line and returns the bytes that it used. A last line with no ending is
// taken only if final is set, since a writer may be in the middle of it.
func (l *lineReader) read(in *bufio.Reader, final bool) (used int64, err error) {
	for {
		chunk, readErr := in.Peek(in.Size())
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return used, readErr
		}
		n, err := l.split(chunk, readErr != nil && final)
		if err == nil && n == 0 && len(chunk) == in.Size() {
			n, l.overlong = len(chunk), true
		}
		used += int64(n)
		if err != nil || readErr != nil {
			return used, err
		}
		if _, err := in.Discard(n); err != nil {
			return used, err
		}
	}
}

// split feeds the lines of a chunk, which may end in LF, CRLF or CR.
func (l *lineReader) split(chunk []byte, final bool) (used int, err error) {
	nextLF := -1
	for used < len(chunk) {
		if l.afterCR {
			if l.afterCR = false; chunk[used] == '\n' {
				used++
				continue
			}
		}
		if nextLF < used {
			if nextLF = bytes.IndexByte(chunk[used:], '\n') + used; nextLF < used {
				nextLF = len(chunk)
			}
		}
		end := nextLF
		if cr := bytes.IndexByte(chunk[used:end], '\r'); cr >= 0 {
			end, l.afterCR = used+cr, true
		}
		if end == len(chunk) && !final {
			break
		}
		if err := l.feed(string(chunk[used:end])); err != nil {
			return used, err
		}
		used = min(end+1, len(chunk))
	}
	return used, nil
}

func (l *lineReader) feed(line string) error {
	l.line++
	if l.overlong {
		l.overlong = false
		return l.each(l.line, nil, errRowTooLong)
	}
	line = strings.TrimPrefix(line, "\uFEFF")
	trimmed := strings.Trim(line, " \t\x1a\x00")
	if !l.json && (l.csv.header != nil || !strings.HasPrefix(trimmed, "{")) {
		return l.csv.feed(l.line, line)
	}
	if !l.json {
		l.json = true
		for _, above := range l.csv.above {
			if err := l.each(above.Line, nil, above.Cause); err != nil {
				return err
			}
		}
	}
	if trimmed == "" {
		return nil
	}
	if strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "//") {
		return l.each(l.line, nil, errNotARow)
	}
	return deliverJSON(l.line, strings.TrimSuffix(trimmed, ","), l.row, l.schema, l.each)
}

// finish reports what was left open at the end of the file.
func (l *lineReader) finish() error {
	if l.json {
		return nil
	}
	return l.csv.finish()
}
