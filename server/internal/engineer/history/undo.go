package history

import (
	"context"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// undo is the reverse of a span's change to the source.
type undo struct {
	// hunks are those that still fit, placed on the base.
	hunks []tree.Hunk
	total int
	// change is the diff that the span made.
	change string
}

func (p *past) undo(ctx context.Context, s span) (*undo, error) {
	before, err := p.sourceAt(ctx, s.parent)
	if err != nil {
		return nil, err
	}
	after, err := p.sourceAt(ctx, s.newest)
	if err != nil {
		return nil, err
	}
	change, err := tree.Diff(before, after)
	if err != nil {
		return nil, err
	}
	today := p.source(p.base)
	later := map[string][]tree.Hunk{}
	for _, hunk := range tree.Hunks(after, today) {
		later[hunk.Path] = append(later[hunk.Path], hunk)
	}
	reverse := tree.Hunks(after, before)
	u := &undo{total: len(reverse), change: change.GetDiff()}
	for _, hunk := range reverse {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		placed, ok := shift(hunk, later[hunk.Path])
		if !ok && hunk.Whole == nil {
			placed, ok = follow(hunk, after, today, later)
		}
		if ok {
			u.hunks = append(u.hunks, placed)
		}
	}
	return u, nil
}

// shift moves a hunk past the later changes to its file. It fails if one of them touched its lines.
func shift(hunk tree.Hunk, later []tree.Hunk) (tree.Hunk, bool) {
	start, end := hunk.OldStart, hunk.OldStart+hunk.OldLines
	for _, other := range later {
		switch {
		case hunk.Whole != nil || other.Whole != nil:
			return hunk, false
		case other.OldStart+other.OldLines <= start:
			hunk.OldStart += other.NewLines - other.OldLines
		case other.OldStart < end:
			return hunk, false
		}
	}
	return hunk, true
}

// follow finds a hunk's lines where later commits moved them. With a line or more of what stood
// around them, they must occur just once in the files that have changed since.
func follow(hunk tree.Hunk, then, today *tree.Tree, changed map[string][]tree.Hunk) (tree.Hunk, bool) {
	file, _ := then.File(hunk.Path)
	lines := slices.Collect(strings.Lines(string(file.Data)))
	for margin := 3; margin > 0; margin-- {
		from := max(hunk.OldStart-1-margin, 0)
		passage := "\n" + strings.Join(lines[from:min(hunk.OldStart-1+hunk.OldLines+margin, len(lines))], "")
		placed, places := hunk, 0
		for name := range changed {
			file, _ := today.File(name)
			content := "\n" + string(file.Data)
			if at := strings.Index(content, passage); at >= 0 {
				places += strings.Count(content, passage)
				placed.Path, placed.OldStart = name, strings.Count(content[:at], "\n")+hunk.OldStart-from
			}
		}
		if places > 0 {
			return placed, places == 1
		}
	}
	return hunk, false
}
