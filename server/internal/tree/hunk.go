package tree

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/bluekeyes/go-gitdiff/gitdiff"
	anchored "github.com/rogpeppe/go-internal/diff"
)

// Change is one file that differs between two trees. Old or New is nil where there is no file.
type Change struct {
	Path     string
	Old, New *File
}

// Compare lists the changes in path order.
func Compare(before, after *Tree) []Change {
	before, after = before.orEmpty(), after.orEmpty()
	var changes []Change
	for path, old := range before.entries {
		switch now := after.entries[path]; {
		case now == nil:
			changes = append(changes, Change{Path: path, Old: new(old.loaded())})
		case now != old && (now.Mode != old.Mode || !now.hasContentOf(old)):
			changes = append(changes, Change{Path: path, Old: new(old.loaded()), New: new(now.loaded())})
		}
	}
	for path, now := range after.entries {
		if before.entries[path] == nil {
			changes = append(changes, Change{Path: path, New: new(now.loaded())})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// Hunk is a run of changed lines, with no context.
type Hunk struct {
	Path string
	// Starts count from 1. Where a side has no lines, its start is the line that follows the gap.
	OldStart, OldLines int
	NewStart, NewLines int
	// Removed and Added keep their line endings.
	Removed, Added []string
	// Whole is set for a change that cannot be split: a new, deleted or binary file, a link, or a
	// new mode.
	Whole *Change
}

// Hunks splits the difference between two trees into pieces, any of which ApplyHunks can leave out.
func Hunks(before, after *Tree) []Hunk {
	var hunks []Hunk
	for _, change := range Compare(before, after) {
		var old, now []string
		if !change.binary() {
			old, now = splitLines(change.Old.data()), splitLines(change.New.data())
		}
		edits := []lcs.Diff{{End: len(old), ReplEnd: len(now)}}
		whole := &change
		if change.Old != nil && change.New != nil && change.Old.Mode == change.New.Mode && change.New.Mode != Symlink && !change.binary() {
			edits, whole = lineEdits(old, now), nil
		}
		for _, e := range edits {
			hunks = append(hunks, Hunk{
				Path: change.Path, Whole: whole,
				OldStart: e.Start + 1, OldLines: e.End - e.Start, Removed: old[e.Start:e.End],
				NewStart: e.ReplStart + 1, NewLines: e.ReplEnd - e.ReplStart, Added: now[e.ReplStart:e.ReplEnd],
			})
		}
	}
	return hunks
}

// ApplyHunks applies some of the hunks that Hunks found on before.
func ApplyHunks(before *Tree, hunks []Hunk) (*Tree, error) {
	written, byPath := map[string]File{}, map[string][]Hunk{}
	var deleted []string
	for _, h := range hunks {
		switch {
		case h.Whole == nil:
			byPath[h.Path] = append(byPath[h.Path], h)
		case h.Whole.New == nil:
			deleted = append(deleted, h.Path)
		default:
			written[h.Path] = *h.Whole.New
		}
	}
	for path, hunks := range byPath {
		file, ok := before.File(path)
		if !ok {
			return nil, fmt.Errorf("%s is not in the tree", path)
		}
		data, err := splice(splitLines(file.Data), hunks)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		written[path] = File{Data: data, Mode: file.Mode}
	}
	return before.With(written, deleted...)
}

func splice(lines []string, hunks []Hunk) ([]byte, error) {
	slices.SortStableFunc(hunks, func(a, b Hunk) int { return a.OldStart - b.OldStart })
	var out []string
	done := 0
	for _, h := range hunks {
		from, to := h.OldStart-1, h.OldStart-1+len(h.Removed)
		if from < done || to > len(lines) || !slices.Equal(lines[from:to], h.Removed) {
			return nil, fmt.Errorf("the hunk at line %d does not match", h.OldStart)
		}
		out = append(append(out, lines[done:from]...), h.Added...)
		done = to
	}
	return []byte(strings.Join(append(out, lines[done:]...), "")), nil
}

func (f *File) data() []byte {
	if f == nil {
		return nil
	}
	return f.Data
}

func (c Change) binary() bool {
	return bytes.IndexByte(c.Old.data(), 0) >= 0 || bytes.IndexByte(c.New.data(), 0) >= 0
}

func splitLines(data []byte) []string { return slices.Collect(strings.Lines(string(data))) }

// lcsDepth is how many edits lcs looks through from each end before it calls the rest one edit.
const lcsDepth = 50

// lineEdits moves each insertion or deletion as far down as it can go, as git does, so that a new
// block starts with its first line and not with the end of the block before it.
func lineEdits(old, now []string) []lcs.Diff {
	edits := findEdits(old, now)
	for i := len(edits) - 1; i >= 0; i-- {
		e, limit := &edits[i], len(old)
		if i+1 < len(edits) {
			limit = edits[i+1].Start - 1
		}
		for e.End < limit && (e.Start == e.End && now[e.ReplStart] == now[e.ReplEnd] || e.ReplStart == e.ReplEnd && old[e.Start] == old[e.End]) {
			*e = lcs.Diff{Start: e.Start + 1, End: e.End + 1, ReplStart: e.ReplStart + 1, ReplEnd: e.ReplEnd + 1}
		}
	}
	return edits
}

// findEdits is a shortest edit script for a small change. A large one is cut at the lines that
// occur once on each side, which keeps the time near linear.
func findEdits(old, now []string) []lcs.Diff {
	edits := lcs.DiffLines(old, now)
	size := 0
	for _, e := range edits {
		size += e.End - e.Start + e.ReplEnd - e.ReplStart
	}
	if size < lcsDepth || len(old) == 0 || len(now) == 0 {
		return edits
	}
	unified := anchored.Diff("old", []byte(strings.Join(old, "")), "new", []byte(strings.Join(now, "")))
	files, _, err := gitdiff.Parse(bytes.NewReader(unified))
	if err != nil || len(files) != 1 {
		return edits
	}
	edits = nil
	for _, f := range files[0].TextFragments {
		from, to := int(f.OldPosition-1), int(f.NewPosition-1)
		for _, e := range lcs.DiffLines(sides(f)) {
			edits = append(edits, lcs.Diff{Start: from + e.Start, End: from + e.End, ReplStart: to + e.ReplStart, ReplEnd: to + e.ReplEnd})
		}
	}
	return edits
}

// sides returns what a fragment expects and what it leaves.
func sides(f *gitdiff.TextFragment) (old, now []string) {
	for _, line := range f.Lines {
		if line.Old() {
			old = append(old, line.Line)
		}
		if line.New() {
			now = append(now, line.Line)
		}
	}
	return old, now
}

// WithChanges returns the tree with each changed file as the change leaves it.
func (t *Tree) WithChanges(changes []Change) (*Tree, error) {
	files, deleted := map[string]File{}, []string{}
	for _, change := range changes {
		if change.New == nil {
			deleted = append(deleted, change.Path)
		} else {
			files[change.Path] = *change.New
		}
	}
	return t.With(files, deleted...)
}
