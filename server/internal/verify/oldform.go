package verify

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A reproducer's files can replace tests, and so could hide what a patch breaks. The tests that they
// replace are therefore run too, as they were.

// replacedTests lists the files that the reproducer changes or deletes. Where its author wrote the
// patch too, it lists the new ones as well, which could disarm their neighbours.
func (v *Verifier) replacedTests() []string {
	if v.Original == nil {
		return nil
	}
	var replaced []string
	for _, change := range tree.Compare(v.Original, v.Lab.Base) {
		if change.Old != nil || v.bug.GetChangedTests() != nil {
			replaced = append(replaced, change.Path)
		}
	}
	return replaced
}

// oldTests is the patch as the replaced tests saw it.
type oldTests struct {
	before *baseline
	*comparison
}

func (j *judgement) runOldTests(ctx context.Context) (*oldTests, error) {
	files, deleted := map[string]tree.File{}, []string{}
	for _, change := range tree.Compare(j.Lab.Base, j.Original) {
		if change.New == nil {
			deleted = append(deleted, change.Path)
		} else {
			files[change.Path] = *change.New
		}
	}
	restored, err := j.judged.With(files, deleted...)
	if err != nil {
		return nil, err
	}
	t := trial{role: "old-tests", proof: pb.ProofKind_PROOF_KIND_SUITE, base: j.oldForm, plan: language.Plan{Files: restored, TestFiles: j.replacedTests()}}
	if err := j.build(ctx, &t); err != nil {
		return nil, err
	}
	if err := j.runSuite(ctx, &t, 0); err != nil {
		return nil, err
	}
	expected := slices.DeleteFunc(t.before.report.IDs(language.Passed), func(id string) bool {
		// Where old tests no longer build, those in untouched files have run beside the new ones.
		outcome := t.before.report.Tests[id]
		unbuilt := t.after.Packages[outcome.Package].Fault != ""
		return j.accepts(t.before.report, id) || unbuilt && outcome.File != "" && !slices.Contains(t.plan.TestFiles, outcome.File)
	})
	compared, err := j.compare(ctx, &t, expected)
	if err != nil {
		return nil, err
	}
	// A parent fails with the subtest that was accepted, and its other subtests speak for themselves.
	compared.broken = slices.DeleteFunc(compared.broken, func(id string) bool {
		return slices.ContainsFunc(t.after.IDs(language.Failed), func(sub string) bool { return within(id, sub) && j.accepts(t.before.report, sub) })
	})
	return &oldTests{t.before, compared}, nil
}

// accepts reports whether the user has agreed to lose an old test: by its name, a parent's or its
// file's. Naming a test as the reproducer agrees to its new form.
func (j *judgement) accepts(old *language.Report, id string) bool {
	names := j.bug.GetChangedTests().GetAccepted()
	if j.bug.GetTests() != nil {
		names = j.bug.tests
	}
	return slices.ContainsFunc(names, func(name string) bool {
		for i := 1; i <= len(id); i++ {
			if (i == len(id) || within(id[:i], id)) && (name == id[:i] || j.Lab.Match(name, id[:i])) {
				return true
			}
		}
		return name != "" && name == old.Tests[id].File
	})
}

// checkOldTests holds the replaced tests against the patch, and against the suite as it now is.
func (j *judgement) checkOldTests(old *oldTests, suite *language.Report, counts *pb.TestComparison) finding {
	var removed, accepted []string
	for _, id := range old.before.report.IDs(language.Passed) {
		gone := suite.Tests[id].Status == language.Missing || suite.Tests[id].Status == language.Skipped
		switch {
		case j.accepts(old.before.report, id):
			accepted = append(accepted, id)
		case gone && !slices.Contains(old.flaky, id):
			removed = append(removed, id)
		}
	}
	if j.bug.GetChangedTests() != nil && len(accepted) > 0 {
		j.flag("accepted-test", "", "the user accepted that the change removes or breaks %s", listed(outermost(accepted)))
	}
	counts.Broken = slices.Concat(counts.Broken, old.broken, removed)
	const remedy = "if that is meant, accept each by name"
	switch {
	case len(old.broken) > 0:
		return failed("in its old form, %s passed before the change and does not now; %s", listed(innermost(old.broken)), remedy).showing(old.output())
	case len(removed) > 0:
		return failed("the change removes or skips %s, which passed; %s", listed(outermost(removed)), remedy)
	}
	return old.doubt()
}

// innermost drops each id that holds another of them.
func innermost(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return slices.ContainsFunc(ids, func(other string) bool { return within(id, other) })
	})
}
