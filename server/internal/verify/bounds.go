package verify

import (
	"path"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// checkBounds decides from the trees alone whether the patch may be judged, and sets the tree to
// judge: the patched one, less the tests that it adds.
func (j *judgement) checkBounds() finding {
	base := j.Lab.Base
	changes := tree.Compare(base, j.patched)
	if len(changes) == 0 {
		return failed("the patch changes nothing")
	}
	added := map[string]bool{}
	for _, change := range changes {
		isAddedTest := change.Old == nil && j.Lab.Config.Class(change.Path) == config.Test
		if why := j.trespass(change, isAddedTest); why != "" {
			return failed("the patch %s %s, %s", verb(change), change.Path, why)
		}
		if j.Lab.Config.Class(change.Path) == config.Dependency {
			j.flag("dependency-change", change.Path, "the tests rely on dependencies too")
		}
		if added[change.Path] = isAddedTest; isAddedTest {
			j.flag("added-test", change.Path, "this file travels with the patch; it was not run, and proves nothing")
		}
	}
	j.judged = j.patched.Filter(func(name string) bool { return !added[name] })
	review := inspect.Patch(inspect.Input{Before: base, After: j.judged, TestTags: j.testTags(), Test: j.Lab.Config.Test, Reproducer: j.reproducerText(), IsTest: func(name string) bool {
		return j.Lab.Config.Class(name) == config.Test
	}})
	j.addFlags(slices.Concat(review.Objections, review.Flags)...)
	if len(review.Objections) > 0 {
		objection := review.Objections[0]
		return failed("%s:%d %s", objection.GetPath(), objection.GetLine(), objection.GetMessage())
	}
	return held("%s changed, and none of the %s behind the wall", text.Count(len(changes), "file"), text.Count(len(j.wall), "file"))
}

func verb(change tree.Change) string {
	switch {
	case change.Old == nil:
		return "adds"
	case change.New == nil:
		return "deletes"
	}
	return "changes"
}

// trespass says why a patch may not make a change, if it may not.
func (j *judgement) trespass(change tree.Change, isAddedTest bool) string {
	name, cfg := change.Path, j.Lab.Config
	class := cfg.Class(name)
	_, walled := j.wall[name]
	switch {
	case isAddedTest && (isRunnerHook(name) || inspect.SteersTests(name, change.New.Data)):
		return "which would decide how the other tests run"
	case isAddedTest:
	case class == config.Dependency && !cfg.AllowDependencyChanges:
		return "which is a dependency file, and the target does not allow dependency changes (allow_dependency_changes in patchlane.yaml)"
	case class == config.Test && j.bug.GetChangedTests() == nil:
		return "which is " + class.String() + " and so behind the wall; new tests may go in a new file, and `verify --fix` judges a commit that edits tests"
	case !mayChange(cfg, name):
		return "which is " + class.String() + " and so behind the wall"
	case walled:
		return "which the reproducer or a test reads, and so is behind the wall"
	case j.HeldOut.Has(name):
		return "which is behind the wall"
	case class == config.Dependency && redirectsModules(change):
		return "and redirects a module or workspace in it, which would swap the code that the tests rely on"
	}
	if change.New != nil && change.New.Mode == tree.Symlink {
		resolved, inside := j.patched.Resolve(name)
		if !inside {
			return "a link that leads out of the tree"
		}
		if !isAddedTest && (!mayChange(cfg, resolved) || j.HeldOut.Has(resolved)) {
			return "a link to a file behind the wall"
		}
	}
	return ""
}

// redirectsModules reports whether a change adds a Go module boundary or replacement, or touches a workspace.
func redirectsModules(change tree.Change) bool {
	switch name := path.Base(change.Path); {
	case name == "go.work":
		return true
	case name != "go.mod":
		return false
	case change.Old == nil || change.New == nil:
		return true
	}
	before, after := replacements(change.Old.Data), replacements(change.New.Data)
	return slices.ContainsFunc(after, func(replacement string) bool { return !slices.Contains(before, replacement) })
}

// replacements is empty for a file that does not parse, which then fails the build.
func replacements(goMod []byte) []string {
	file, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		return nil
	}
	var all []string
	for _, replace := range file.Replace {
		all = append(all, replace.Old.Path+" "+replace.New.Path)
	}
	return all
}

// testTags lists the build tags that are set for tests and would not be for a release.
func (j *judgement) testTags() []string {
	tags := slices.Clone(j.Lab.Config.Go.Tags)
	if j.Lab.Config.Go.Race {
		tags = append(tags, "race")
	}
	return tags
}

// reproducerText gathers the text from which a fitted patch would copy its literals.
func (j *judgement) reproducerText() string {
	request := j.bug.GetHttp().GetRequest()
	words := slices.Concat(j.bug.GetCommand().GetRun(), []string{request.GetPath(), request.GetBody()})
	for _, value := range request.GetHeaders() {
		words = append(words, value)
	}
	return inspect.ReproducerText(j.Lab.Base, j.bug.tests, reproducerInputs(j.Lab.Base, j.bug.Reproducer), words, func(name string) bool {
		return j.Lab.Config.Class(name) == config.Test
	})
}
