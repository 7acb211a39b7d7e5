package language

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// CommentReader is a Language whose comments cannot be told by how a line starts.
type CommentReader interface {
	// CommentLines lists, for each file that parses, the lines that hold only comments, documentation and space.
	CommentLines(ctx context.Context, sources Sources) (map[string][]int, error)
}

// WorkingHunks returns the hunks that change more than comments. Where source cannot be parsed, it
// goes by how lines start.
func (r Reader) WorkingHunks(ctx context.Context, before, after *tree.Tree) []tree.Hunk {
	hunks := tree.Hunks(before, after)
	byFile := map[string][]tree.Hunk{}
	for _, hunk := range hunks {
		if hunk.Whole == nil {
			byFile[hunk.Path] = append(byFile[hunk.Path], hunk)
		}
	}
	edited := slices.Sorted(maps.Keys(byFile))
	old, now := r.commentLines(ctx, before, edited), r.commentLines(ctx, after, edited)
	// A new pair of quotes can turn the code between them into documentation.
	hidesCode := map[string]bool{}
	for name, own := range byFile {
		kept := len(now[name]) - len(old[name])
		for _, hunk := range own {
			kept += countIn(old[name], hunk.OldStart, hunk.OldLines) - countIn(now[name], hunk.NewStart, hunk.NewLines)
		}
		hidesCode[name] = kept != 0
	}
	return slices.DeleteFunc(hunks, func(hunk tree.Hunk) bool {
		removed, added := old[hunk.Path], now[hunk.Path]
		switch {
		case hunk.Whole != nil:
			return false
		case removed == nil || added == nil:
			return !slices.ContainsFunc(slices.Concat(hunk.Added, hunk.Removed), looksLikeCode)
		}
		return !hidesCode[hunk.Path] && countIn(removed, hunk.OldStart, hunk.OldLines) == hunk.OldLines && countIn(added, hunk.NewStart, hunk.NewLines) == hunk.NewLines
	})
}

func (r Reader) commentLines(ctx context.Context, files *tree.Tree, names []string) map[string][]int {
	lines := map[string][]int{}
	// A file that cannot be read is left out.
	_ = each(r, files, names, func(reader CommentReader, sources Sources) error {
		found, err := reader.CommentLines(ctx, sources)
		maps.Copy(lines, found)
		return err
	})
	return lines
}

// countIn counts the sorted lines that lie in a range.
func countIn(lines []int, first, length int) int {
	from, _ := slices.BinarySearch(lines, first)
	to, _ := slices.BinarySearch(lines, first+length)
	return to - from
}

func looksLikeCode(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "# ")
}
