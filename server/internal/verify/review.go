package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Each hunk that is tried costs a build, so the search for unneeded ones is bounded.
const (
	maxHunksTried = 12
	hunksBudget   = 20 * time.Second
)

// findUnneeded flags the hunks without which the reproducer stays green.
func (j *judgement) findUnneeded(ctx context.Context) []*pb.Flag {
	hunks := tree.Hunks(j.Lab.Base, j.judged)
	var candidates []int
	for i, hunk := range hunks {
		if j.Lab.Config.Class(hunk.Path) == config.Source && !onlyComments(hunk) {
			candidates = append(candidates, i)
		}
	}
	if len(candidates) < 2 {
		return nil
	}
	probe := NewProbe(j.Lab, j.Reproduction)
	defer probe.Close()
	ctx, cancel := context.WithTimeout(ctx, hunksBudget)
	defer cancel()
	var flags []*pb.Flag
	for tried, i := range candidates {
		without, err := tree.ApplyHunks(j.Lab.Base, slices.Delete(slices.Clone(hunks), i, i+1))
		if err != nil {
			continue
		}
		reading := harnessFault
		if tried < maxHunksTried {
			reading, err = probe.Read(ctx, without)
		}
		if err != nil || tried == maxHunksTried {
			return append(flags, &pb.Flag{Kind: "hunks-not-tried", Message: fmt.Sprintf("only %d of %d hunks were checked for being needed", tried, len(candidates))})
		}
		if reading == green {
			flags = append(flags, &pb.Flag{Kind: "unneeded-hunk", Path: hunks[i].Path, Line: int32(hunks[i].NewStart), Message: "the reproducer stays green without this hunk"})
		}
	}
	return flags
}

func onlyComments(hunk tree.Hunk) bool {
	return hunk.Whole == nil && !slices.ContainsFunc(slices.Concat(hunk.Added, hunk.Removed), func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "# ")
	})
}

// uncovered flags each run of changed lines that no visible test ran.
func uncovered(base, patched *tree.Tree, coverage map[string]map[int]bool) []*pb.Flag {
	var flags []*pb.Flag
	for _, hunk := range tree.Hunks(base, patched) {
		lines, first, last := coverage[hunk.Path], hunk.NewStart, hunk.NewStart+hunk.NewLines-1
		if hunk.Whole != nil && hunk.Whole.Old == nil {
			first, last = 1, strings.Count(string(hunk.Whole.New.Data), "\n")+1
		}
		for line := first; line <= last && lines != nil; line++ {
			from := line
			for ran, executable := lines[line]; executable && !ran && line <= last; ran, executable = lines[line] {
				line++
			}
			if line > from {
				message := "no visible test ran this changed line"
				if line-from > 1 {
					message = fmt.Sprintf("no visible test ran these %d changed lines", line-from)
				}
				flags = append(flags, &pb.Flag{Kind: "uncovered-line", Path: hunk.Path, Line: int32(from), Message: message})
			}
		}
	}
	return flags
}
