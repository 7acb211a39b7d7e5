package reproducer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// Reproduce sees the bug on the lab's base, which must already hold the reproducer's files. fixed is the
// tree of the change that brought the reproducer, or nil, and isInBounds says whether it may be run. An error is
// a fault of the sandbox; any other reason for no red is in the result.
func Reproduce(ctx context.Context, baselines *measure.Baselines, reproducer *pb.Reproducer, fixed *tree.Tree, isInBounds func() (bool, error)) (*pb.Reproduction, error) {
	lab := baselines.Lab
	if reproducer.GetKind() == nil {
		return nil, errors.New("the reproducer is empty")
	}
	r := &reproduction{
		Reproduction: &pb.Reproduction{Reproducer: reproducer},
		bug:          newBug(lab, reproducer, reproducer.GetTests().GetNames()),
		pool:         &measure.Pool{Lab: lab},
		baselines:    baselines,
		unfixed:      lab.Base,
		fixed:        cmp.Or(fixed, lab.Base),
		isInBounds:   isInBounds,
	}
	defer r.pool.Close()
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	r.Legs, r.Reason = r.legs.List(), text.Ends(r.Reason, 500)
	return r.Reproduction, nil
}

type reproduction struct {
	*pb.Reproduction
	bug            *Bug
	pool           *measure.Pool
	baselines      *measure.Baselines
	legs           measure.Legs
	unfixed, fixed *tree.Tree
	isInBounds     func() (bool, error)
}

func (r *reproduction) run(ctx context.Context) error {
	var built *Built
	var err error
	if r.bug.IsFinishedChange() {
		built, err = r.findChangedTests(ctx)
	} else {
		built, err = r.bug.Open(ctx, r.pool, "reproducer", r.pool.Lab.Base)
	}
	if err != nil || r.Reading != pb.Reading_READING_UNSPECIFIED {
		return err
	}
	runs, needed := Repeats, Repeats
	if declared := r.bug.GetIntermittent(); declared != nil {
		runs, needed = int(declared.GetRuns()), int(declared.GetRed())
	}
	var reds []Run
	var run Run
	for number := 1; number <= runs; number++ {
		options := Options{Patience: r.bug.UnfixedPatience(), Record: r.legs.Of(pb.ProofKind_PROOF_KIND_RED, "red %d", number)}
		if number == 1 && r.bug.GetTests() != nil {
			run, err = r.resolveNames(ctx, built, options)
		} else {
			run, err = built.Run(ctx, options)
		}
		switch {
		case err != nil || r.TestMissing:
			return err
		case run.Reading == HarnessFault:
			if difference := r.pool.Lab.Difference(run.Output); difference != "" && !run.Undecided {
				run.Summary = difference + ": " + run.Summary
			}
			r.end(HarnessFault, run.Output, "%s", run.Summary)
			return nil
		case run.Reading == Red:
			reds = append(reds, run)
		}
	}
	if len(reds) == 0 {
		r.concludeGreen(run.Report)
	} else {
		r.conclude(built, reds, runs, needed)
	}
	return nil
}

func (r *reproduction) end(reading pb.Reading, output, reason string, args ...any) {
	r.Reading, r.Failure, r.Reason = reading, text.Clip(strings.TrimSpace(output), measure.MaxShownBytes), fmt.Sprintf(reason, args...)
}

// resolveNames is the first run of named tests, which also learns their ids.
func (r *reproduction) resolveNames(ctx context.Context, built *Built, options Options) (Run, error) {
	report, err := built.RunTests(ctx, language.Selection{Names: r.bug.Tests, Timeout: r.bug.Timeout}, options.Patience, measure.Discard)
	if err != nil {
		return Run{}, err
	}
	var ids, missing []string
	for _, name := range r.bug.Tests {
		matched := measure.Where(report.IDs(), func(id string) bool { return id == name || built.Lab.Match(name, id) })
		if len(matched) == 0 {
			missing = append(missing, name)
		}
		ids = append(ids, matched...)
	}
	r.bug.Tests = measure.Outermost(measure.Union(ids))
	run := built.ofTests(report)
	if len(missing) > 0 {
		trouble := measure.TroubleOf(report)
		run = Run{trouble: missing[0] + " did not run: " + trouble}
		r.TestMissing = trouble == ""
	}
	if r.TestMissing {
		similar := measure.Listed(similarNames(built.Lab.DeclaredTests(ctx), missing[0]))
		r.end(HarnessFault, "", "there is no test named %s%s", strings.Join(missing, " or "), measure.Prefixed("; there is ", similar))
	}
	run = built.read(run, nil)
	options.Record(built.ID(), run.Reading, report.Commands...)
	return run, nil
}

// similarNames returns the other names that hold this one, in any letter case.
func similarNames(names []string, name string) []string {
	return measure.Where(names, func(other string) bool {
		return other != name && strings.Contains(strings.ToLower(other), strings.ToLower(name))
	})
}

// concludeGreen tells a reproducer that passes from one whose cases were skipped. report is nil but for tests.
func (r *reproduction) concludeGreen(report *language.Report) {
	r.Tests = r.bug.Tests
	if report != nil {
		if skipped := measure.Where(report.IDs(language.Skipped), measure.Among(r.bug.Tests)); len(skipped) > 0 {
			output := report.Tests[skipped[0]].Output
			r.end(HarnessFault, output, "%s, and the rest of the reproducer passes%s", measure.Ending(report, skipped[0]), measure.Prefixed(": ", measure.Gist(output)))
			return
		}
	}
	r.end(Green, "", "%s already passes", cmp.Or(measure.Listed(r.bug.Tests), "the reproducer"))
}

// conclude freezes the failure, if the red runs are enough and agree.
func (r *reproduction) conclude(built *Built, reds []Run, runs, needed int) {
	if r.bug.IsFinishedChange() && len(reds) == runs {
		reds = r.keepSteadyTests(built, reds)
	}
	first := reds[0]
	parts := []func(signature) string{func(s signature) string { return s.identity }, func(s signature) string { return s.site }, signature.loosest}
	shared := slices.IndexFunc(parts, func(part func(signature) string) bool {
		return !slices.ContainsFunc(reds, func(other Run) bool { return other.spelled(part) != first.spelled(part) })
	})
	switch {
	case len(reds) < needed && r.bug.GetIntermittent() == nil:
		r.end(DifferentBug, first.Output, "the reproducer is flaky: it failed in %d of %d runs, and the finding does not declare an intermittent bug", len(reds), runs)
	case len(reds) < needed:
		r.end(DifferentBug, first.Output, "the reproducer failed in %d of %d runs, and the finding promises %d", len(reds), runs, needed)
	case strings.HasPrefix(first.spelled(parts[0]), unmatched):
		r.end(DifferentBug, first.Output, "the failure is %s", first.spelled(parts[0]))
	case shared >= 0:
		r.end(Red, first.Output, "")
		r.Identity, r.Site = first.spelled(parts[shared]), first.spelled(signature.loosest)
	default:
		r.end(DifferentBug, first.Output, "the reproducer fails in different ways from one run to the next")
	}
	// A named test that already passes, or is skipped, shows nothing of the bug. The suite watches over it.
	r.Tests = measure.Where(r.bug.Tests, func(id string) bool {
		status := first.Report.Tests[id].Status
		return status != language.Passed && status != language.Skipped || failingParent(first.Report, id) != ""
	})
}
