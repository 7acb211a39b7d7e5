package screen

import (
	"io"
	"strings"
)

// Diff writes a patch for a person to read.
func (s *Screen) Diff(diff string) { s.diff("  ", diff) }

// RawDiff writes a patch byte for byte, as git apply needs it. Only a terminal gets it coloured and
// made printable.
func (s *Screen) RawDiff(diff string) error {
	if !IsTerminal(s.w) {
		_, err := io.WriteString(s.w, diff)
		return err
	}
	s.diff("", diff)
	return nil
}

func (s *Screen) diff(indent, diff string) {
	// Inside a hunk, "--- x" is a removed line and not a header.
	inHunk := false
	for line := range strings.Lines(diff) {
		style := Plain
		switch {
		case strings.HasPrefix(line, "diff "):
			style, inHunk = Bold, false
		case strings.HasPrefix(line, "@@"):
			style, inHunk = Accent, true
		case !inHunk:
			style = Faint
		case line[0] == '+':
			style = Good
		case line[0] == '-':
			style = Bad
		}
		s.Line(Plain.Of(indent), style.Of(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")))
	}
}
