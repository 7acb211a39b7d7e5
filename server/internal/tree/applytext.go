package tree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// maxComparisons bounds the search for hunks that are not at their stated lines.
const maxComparisons = 200_000_000

func (p *patcher) applyText(f *gitdiff.File, old File, crlf bool) ([]byte, error) {
	lines := splitLines(old.Data)
	used := make([]bool, len(lines))
	var hunks []Hunk
	for _, fragment := range f.TextFragments {
		if crlf {
			for i, line := range fragment.Lines {
				if content, ended := strings.CutSuffix(line.Line, "\n"); ended {
					fragment.Lines[i].Line = strings.TrimSuffix(content, "\r") + "\r\n"
				}
			}
		}
		// This is how a patch fills an empty file. Only the content's id can show that it means another.
		if fragment.OldPosition == 0 && len(lines) > 0 && (f.OldOIDPrefix == "" || !strings.HasPrefix(blobID(&old), f.OldOIDPrefix)) {
			return nil, errors.New("the hunk for an empty file does not match")
		}
		expected, replacement := sides(fragment)
		at, err := p.find(fragment, expected, lines, used)
		if err != nil {
			return nil, err
		}
		for i := range expected {
			used[at+i] = true
		}
		hunks = append(hunks, Hunk{OldStart: at + 1, Removed: expected, Added: replacement})
	}
	return splice(lines, hunks)
}

// find places a hunk as git does: at the nearest match to its stated line, later before earlier.
func (p *patcher) find(f *gitdiff.TextFragment, expected, lines []string, used []bool) (int, error) {
	last := len(lines) - len(expected)
	stated := int(min(max(f.OldPosition-min(f.OldLines, 1), 0), int64(len(lines)+1)))
	from, to := 0, last
	if f.LeadingContext == 0 && f.TrailingContext == 0 {
		// Nothing would show that such a hunk had moved.
		from, to = stated, min(stated, last)
	} else {
		// Missing context means the edge of the file.
		if f.OldPosition <= 1 {
			to = min(0, last)
		}
		if f.TrailingContext == 0 {
			from = max(last, 0)
		}
	}
	matches := func(at int) bool {
		if at < from || at > to {
			return false
		}
		for i, line := range expected {
			if p.comparisons++; used[at+i] || lines[at+i] != line {
				return false
			}
		}
		return true
	}
	stated = max(min(stated, to), from)
	for distance := 0; stated+distance <= to || stated-distance >= from && from <= to; distance++ {
		switch {
		case matches(stated + distance):
			return stated + distance, nil
		case matches(stated - distance):
			return stated - distance, nil
		case p.comparisons > maxComparisons:
			return 0, errors.New("its hunks are too far from their stated lines; make the patch again from this tree")
		}
	}
	return 0, fmt.Errorf("the hunk at line %d does not match%s", f.OldPosition, mismatchHint(expected, lines))
}

// mismatchHint quotes only the patch, since its sender may have no right to read the file.
func mismatchHint(expected, lines []string) string {
	if len(expected) > 0 && len(lines) > 0 && strings.HasSuffix(expected[0], "\r\n") != strings.HasSuffix(lines[0], "\r\n") {
		return " (one has CRLF line endings and the other has not)"
	}
	sorted := slices.Sorted(slices.Values(lines))
	for _, line := range expected {
		if _, found := slices.BinarySearch(sorted, line); !found {
			return fmt.Sprintf(": the file has no line %+.120q", strings.TrimSuffix(line, "\n"))
		}
	}
	return ""
}
