package history

import (
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// span is the commits from newest up to, but without, parent.
type span struct{ newest, parent int }

func (s span) single() bool { return s.parent-s.newest == 1 }

func (p *past) name(s span) string {
	commit := p.commits[s.newest]
	switch {
	case !s.single():
		return fmt.Sprintf("one of the %d changes from %s to %s", s.parent-s.newest, p.name(span{s.parent - 1, s.parent}), p.name(span{s.newest, s.newest + 1}))
	case commit.ID == "":
		return "the uncommitted changes"
	}
	return fmt.Sprintf("commit %.12s (%s)", commit.ID, text.Line(commit.Subject, 100))
}

func (p *past) lead(s span, u *undo) *pb.Lead {
	lead := &pb.Lead{
		Commit: p.commits[s.parent-1].ID,
		Note:   fmt.Sprintf("The reproducer passes before %s and fails after. The change to the source was:\n%s", p.name(s), text.Clip(u.change, 12<<10)),
	}
	if len(u.hunks) > 0 {
		lead.Path, lead.Line = u.hunks[0].Path, int32(u.hunks[0].OldStart)
	}
	return lead
}

func (p *past) report(s span, hunks []tree.Hunk, total int) *pb.Report {
	part := "every source change"
	if len(hunks) < total {
		part = fmt.Sprintf("%d of the %d source hunks", len(hunks), total)
	}
	report := &pb.Report{
		RootCause:  fmt.Sprintf("The bug came with %s: the reproducer passes before it and fails after.", p.name(s)),
		Summary:    fmt.Sprintf("Revert %s of %s. Whatever that part was meant to do is undone too.", part, p.name(s)),
		TestsRun:   p.task.Reproduction.GetTests(),
		Risk:       "medium",
		Confidence: 0.6,
	}
	if s.single() {
		report.RevertedCommit = p.commits[s.newest].ID
	}
	for _, hunk := range hunks {
		report.Files = append(report.Files, hunk.Path)
	}
	slices.Sort(report.Files)
	report.Files = slices.Compact(report.Files)
	return report
}
