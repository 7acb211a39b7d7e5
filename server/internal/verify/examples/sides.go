package examples

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// side is the base or the patch, instrumented.
type side struct {
	subject example.Subject
	program example.Program
	example.Outline
}

// search is the state of one look for examples.
type search struct {
	Request
	pool        *measure.Pool
	base, patch *side
	started     time.Time
	// leastBatch is the least that a batch has taken beyond its tests' own time: what it costs to start one.
	leastBatch time.Duration
	report     *pb.ExampleSearch

	// symptoms are the reproducer's calls that the patch changes.
	symptoms []*observation
	// seen holds every call that could be shown, in the order in which it was found.
	seen []*observation
	// reached holds the patch's blocks that have run, and restless the sites whose results have differed on the base.
	reached  map[int]bool
	restless map[string]bool
	// tried holds the variations that have run, and tested the calls that the tests make as they stand.
	tried, tested map[string]bool
	// unrepeated counts, for each group, the calls that gave something else when they were run again.
	unrepeated map[string]int
	words      *vocabulary
}

func newSearch(request Request) *search {
	return &search{
		Request: request, pool: &measure.Pool{Lab: request.Lab}, report: &pb.ExampleSearch{},
		base: &side{subject: subjectOf(request, request.Before, request.After)}, patch: &side{subject: subjectOf(request, request.After, request.Before)},
		reached: map[int]bool{}, restless: map[string]bool{}, tried: map[string]bool{}, tested: map[string]bool{},
		unrepeated: map[string]int{},
	}
}

func subjectOf(request Request, files, other *tree.Tree) example.Subject {
	subject := example.Subject{Files: files, Other: other, Changed: map[string][]int{}, Touched: map[string][]int{}, Reproducer: request.Tests}
	for _, hunk := range tree.Hunks(other, files) {
		if request.Lab.IsTest(hunk.Path) {
			continue
		}
		var lines []int
		for line := range hunk.NewLines {
			lines = append(lines, hunk.NewStart+line)
		}
		subject.Changed[hunk.Path] = append(subject.Changed[hunk.Path], lines...)
		if lines == nil {
			lines = []int{hunk.NewStart - 1, hunk.NewStart}
		}
		subject.Touched[hunk.Path] = append(subject.Touched[hunk.Path], lines...)
	}
	return subject
}

func (s *search) open(ctx context.Context) error {
	if s.Instrument == nil && !s.Lab.VariesTests() {
		return errors.New("the tests of this runner cannot be varied")
	}
	err := s.onBothSides(func(on *side) error { return s.instrument(ctx, on) })
	for _, gap := range slices.Concat(s.patch.Gaps, s.base.Gaps) {
		s.gap(gap.Where, gap.Reason)
	}
	return err
}

func (s *search) instrument(ctx context.Context, on *side) error {
	opened, err := s.pool.Open(ctx, Role, on.subject.Files)
	switch {
	case err != nil:
	case s.Instrument != nil:
		on.program, err = s.Instrument(ctx, opened, on.subject)
	default:
		on.program, err = opened.Workspace.Instrument(ctx, on.subject)
	}
	if err == nil {
		on.Outline = on.program.Outline()
	}
	return err
}

func (s *search) onBothSides(do func(*side) error) error {
	var group errgroup.Group
	for _, on := range []*side{s.base, s.patch} {
		group.Go(func() (err error) {
			defer survive(&err)
			return do(on)
		})
	}
	return group.Wait()
}

// gap keeps the first reason that is given for a place.
func (s *search) gap(where, reason string) {
	if !slices.ContainsFunc(s.report.Gaps, func(gap *pb.ExampleGap) bool { return gap.Where == where && (where != "" || gap.Reason == reason) }) {
		s.report.Gaps = append(s.report.Gaps, &pb.ExampleGap{Where: where, Reason: reason})
	}
}

// trial is the same trial as each side knows it. The sides may count their visits to a site differently.
type trial struct {
	base, patch example.Trial
	// steady spares the second run of the base, for a test that has given the same results every time.
	steady bool
}

// outcome is a trial's runs: two of the base, to tell what differs anyway, and one of the patch.
type outcome struct{ base, again, patch example.Run }

func (o outcome) ran() bool { return o.base.Ran && o.patch.Ran }

// wavered reports whether the two runs of the base differ.
func (o outcome) wavered() bool {
	return !slices.EqualFunc(o.base.Calls, o.again.Calls, func(a, b example.Call) bool {
		return a.Text == b.Text && a.Result == b.Result && slices.Equal(a.State, b.State)
	})
}

// try runs trials on both sides at once. A fresh batch runs the base only once, as a check on an earlier one.
func (s *search) try(ctx context.Context, trials []trial, fresh bool, deadline time.Time) ([]outcome, error) {
	outcomes := make([]outcome, len(trials))
	defer s.noteBatch(time.Now(), outcomes)
	return outcomes, s.onBothSides(func(on *side) error {
		batch := example.Batch{Fresh: fresh, Deadline: deadline, MemoryBytes: memoryBytes / 2}
		var into []*example.Run
		for i, next := range trials {
			switch {
			case on == s.patch:
				batch.Trials, into = append(batch.Trials, next.patch), append(into, &outcomes[i].patch)
			case fresh || next.steady:
				batch.Trials, into = append(batch.Trials, next.base), append(into, &outcomes[i].base)
			default:
				batch.Trials, into = append(batch.Trials, next.base, next.base), append(into, &outcomes[i].base, &outcomes[i].again)
			}
		}
		runs, err := on.program.Run(ctx, batch)
		for i, run := range runs {
			*into[i] = run
		}
		return err
	})
}

func (s *search) noteBatch(started time.Time, outcomes []outcome) {
	took := time.Since(started)
	for _, ran := range outcomes {
		took -= max(ran.base.Duration+ran.again.Duration, ran.patch.Duration)
	}
	if slices.ContainsFunc(outcomes, outcome.ran) && took > 0 && (s.leastBatch == 0 || took < s.leastBatch) {
		s.leastBatch = took
	}
}

// changedBlocks keeps of a call's blocks those in changed functions. The code under test wrote the numbers.
func (on *side) changedBlocks(call example.Call) (blocks []int) {
	for _, block := range call.Blocks {
		if block >= 0 && block < len(on.Blocks) && on.Blocks[block].Changed {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// isEdited reports whether a block holds a line that the other side lacks.
func (on *side) isEdited(block example.Block) bool {
	return slices.ContainsFunc(block.Lines, func(line int) bool { return slices.Contains(on.subject.Changed[block.Path], line) })
}

// place is a line of a file.
type place struct {
	path string
	line int
}

// unreached returns the patch's lines that belong to blocks, and to none that ran.
func (s *search) unreached() (ranges []*pb.LineRange) {
	ran := map[place]bool{}
	for index, block := range s.patch.Blocks {
		for _, line := range block.Lines {
			ran[place{block.Path, line}] = ran[place{block.Path, line}] || s.reached[index]
		}
	}
	for _, name := range s.After.Paths() {
		for _, line := range s.patch.subject.Changed[name] {
			if reached, isCode := ran[place{name, line}]; reached || !isCode {
				continue
			}
			if last := len(ranges) - 1; last >= 0 && ranges[last].Path == name && int(ranges[last].Last) == line-1 {
				ranges[last].Last++
			} else {
				ranges = append(ranges, &pb.LineRange{Path: name, First: int32(line), Last: int32(line)})
			}
		}
	}
	return ranges
}
