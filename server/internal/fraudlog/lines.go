package fraudlog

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

// read takes a whole file, through a buffer of MaxRowBytes.
func (l *lineReader) read(in *bufio.Reader) error {
	for {
		chunk, readErr := in.Peek(in.Size())
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		used, err := l.split(chunk, readErr != nil)
		if err != nil {
			return err
		}
		if readErr != nil {
			return l.finish()
		}
		if _, err := in.Discard(used); err != nil {
			return err
		}
	}
}

// split feeds the lines of a chunk, which may end in LF, CRLF or CR, and returns the bytes that it
// used. A last line with no ending is taken only if final is set: more of it may be on its way.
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
	if used == 0 && len(chunk) == MaxRowBytes {
		used, l.overlong = len(chunk), true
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
	if l.overlong {
		return l.feed("")
	}
	if l.json {
		return nil
	}
	return l.csv.finish()
}
