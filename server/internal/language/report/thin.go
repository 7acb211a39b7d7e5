package report

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

var (
	// Such as "not ok 2 - adds", "1..2", "  ..." or tape's "# pass  2".
	tapLine = regexp.MustCompile(`^ *((not )?ok\b|1\.\.|(?i:bail out!)|---\s*$|\.\.\.\s*$|# pass  |# Subtest)`)
	// Such as "test adds ... ok", "running 2 tests" or "---- adds stdout ----".
	cargoLine = regexp.MustCompile(`^(test |running \d|---- |failures:| +Running | +Doc-tests )`)
)

// IsTAPLine is a sandbox.Command.Keep that leaves TAP all that it needs.
func IsTAPLine(line []byte) bool { return tapLine.Match(line[:min(len(line), 4*MaxDepth+16)]) }

// IsCargoLine does the same for Cargo.
func IsCargoLine(line []byte) bool { return cargoLine.Match(line[:min(len(line), 32)]) }

// Read returns a report's file less what is too long to show of the tests' output in JUnit XML. It
// stops once the rest has passed MaxBytes.
func Read(file io.Reader) ([]byte, error) {
	// An element may hold usualOutput until the report has grown to largeReport, and then briefOutput.
	const usualOutput, briefOutput, largeReport = 64 << 10, 1 << 10, 4 << 20
	var kept []byte
	// start is where the open element's content begins, and limit is 0 outside one.
	start, limit := 0, 0
	for reader := bufio.NewReaderSize(file, 64<<10); len(kept) <= MaxBytes; {
		text, err := reader.ReadSlice('<')
		if limit == 0 || len(kept)-start <= limit {
			kept = append(kept, text...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return kept, nil
		case err != nil:
			return nil, err
		}
		tag, _ := reader.Peek(len("system-out>")) // The next read meets any error again.
		if limit > 0 && bytes.HasPrefix(tag, []byte("/system-")) {
			if len(kept)-start > limit {
				kept = append(kept[:start], "(too long to show)<"...)
			}
			limit = 0
		} else if limit == 0 && (string(tag) == "system-out>" || string(tag) == "system-err>") {
			if start, limit = len(kept)+len(tag), usualOutput; start > largeReport {
				limit = briefOutput
			}
		}
	}
	return kept, nil
}
