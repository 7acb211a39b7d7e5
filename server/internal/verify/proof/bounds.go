package proof

import (
	"context"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func init() { register(inBounds{}) }

// inBounds decides from the trees alone whether the patch may be judged.
type inBounds struct{}

func (inBounds) Describe() Description {
	return Description{Kind: pb.ProofKind_PROOF_KIND_IN_BOUNDS, Title: "Patch in bounds", Public: true, Gate: Admits}
}

func (inBounds) Begin(_ context.Context, base *Base) Check {
	limits := bounds{base.Lab, base.bug, base.HeldOut, base.wall, namedFiles(base.Lab.Target, base.bug.Reproducer)}
	return func(ctx context.Context, p *Patch) (Result, error) {
		result, err := limits.check(ctx, p.delivered)
		if err != nil || result.Status != Held {
			return result, err
		}
		return p.checkPackaged(ctx, result)
	}
}

// IsInBounds reports whether a fix may be run, for a step that comes before the chain.
func IsInBounds(ctx context.Context, lab *target.Lab, given *pb.Reproducer, fixed *tree.Tree) (bool, error) {
	result, err := bounds{lab: lab, bug: &reproducer.Bug{Reproducer: given}, wall: Wall(lab.Target, given)}.check(ctx, fixed)
	return result.Status == Held, err
}

// bounds is all that decides what a patch may change.
type bounds struct {
	lab     *target.Lab
	bug     *reproducer.Bug
	heldOut *tree.Tree
	wall    map[string]string
	// named holds the files that the reproducer's commands name.
	named []string
}

func (b bounds) check(ctx context.Context, patched *tree.Tree) (Result, error) {
	changes := tree.Compare(b.lab.Base, patched)
	if len(changes) == 0 {
		return failed("the patch changes nothing"), nil
	}
	result := held("%s changed, and none of the %s behind the wall", text.Count(len(changes), "file"), text.Count(len(b.wall), "file"))
	for _, change := range changes {
		if why := b.trespass(patched, change); why != "" {
			return failed("the patch %s %s, %s", verb(change), change.Path, why), nil
		}
		if how := b.lab.ChangedInlineTest(change); how != "" {
			return failed("with the patch, %s", how), nil
		}
		if _, walled := b.wall[change.Path]; walled {
			result.Detail = text.Count(len(changes), "file") + " changed, among them settings or dependency files, and no test's"
		}
		result = worst(result, b.remark(patched, change))
	}
	for _, name := range b.bug.GetEditedElsewhere() {
		result.Questions = append(result.Questions, &pb.Question{
			Name: name, Kind: EditElsewhere, Message: "The change also edits " + name + ", which lies outside the project whose tests were run.",
		})
	}
	objections, flags, err := b.lab.Inspect(ctx, patched, b.clues())
	result.Flags = slices.Concat(result.Flags, objections, flags)
	if len(objections) > 0 {
		first := objections[0]
		result = worst(failed("%s:%d %s", first.GetPath(), first.GetLine(), first.GetMessage()), result)
	}
	return result, err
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
func (b bounds) trespass(patched *tree.Tree, change tree.Change) string {
	lab, name, class := b.lab, change.Path, b.lab.ClassIn(patched, change.Path)
	isAddedTest := change.Old == nil && class == config.Test
	_, walled := b.wall[name]
	edit := lab.ReadEdit(change)
	switch {
	case isAddedTest && lab.SteersTests(name, change.New.Data):
		return "which would decide how the other tests run"
	case isAddedTest:
	case b.heldOut.Has(name) && class != config.Test:
		return "which is behind the wall"
	case b.bug.IsFinishedChange() && class.IsSetup():
	case lab.Config.AllowDependencyChanges && edit.Dependencies && !edit.Settings:
	case class == config.Dependency && lab.Config.Opened != nil:
		return "which is a dependency file, and of the dependencies only the source of " + lab.Config.Opened.Name + " is open"
	case class == config.Dependency && !lab.Config.AllowDependencyChanges:
		return "which is a dependency file, and the target does not allow dependency changes (allow_dependency_changes in patchlane.yaml)"
	case class == config.Test && !b.bug.IsFinishedChange():
		return "which is " + class.String() + " and so behind the wall; new tests may go in a new file, and `verify --fix` judges a commit that edits tests"
	case !mayChange(lab.Config, class):
		return "which is " + class.String() + " and so behind the wall"
	case walled:
		return "which the reproducer or a test reads, and so is behind the wall"
	case edit.Settings:
		return "and redirects a module or changes a setting in it, which would swap the code that the tests rely on"
	}
	if change.New == nil || change.New.Mode != tree.Symlink {
		return ""
	}
	resolved, inside := patched.Resolve(name)
	switch {
	case !inside:
		return "a link that leads out of the tree"
	case !isAddedTest && (!mayChange(lab.Config, lab.ClassIn(patched, resolved)) || b.heldOut.Has(resolved)):
		return "a link to a file behind the wall"
	}
	return ""
}

// remark gives the flag or question that a change in bounds deserves, if any.
func (b bounds) remark(patched *tree.Tree, change tree.Change) Result {
	name, cfg := change.Path, b.lab.Config
	ask := func(kind, message string) Result {
		return Result{Questions: []*pb.Question{aboutFile(kind, name, oldAndNew(b.lab.Base, patched, name), message, verb(change), name)}}
	}
	switch edit := b.lab.ReadEdit(change); {
	case b.lab.ClassIn(patched, name) == config.Test:
		return Result{}.flagged("added-test", name, "this file travels with the patch; its tests must pass, and prove nothing")
	case edit.Settings:
		return ask(SettingsEdit, "The change %s %s, which has a say in how the project is built or tested.")
	case slices.Contains(b.named, name) && !config.Matches(cfg.Source, name):
		return ask(NamedFileEdit, "The patch %s %s, which the reproducer's command names, so it may have changed the check and not the bug.")
	case edit.Dependencies:
		return Result{}.flagged("dependency-change", name, "the patched side was tested on the dependencies that this file asks for")
	}
	return Result{}
}

// clues gathers the text from which a fitted patch would copy its literals.
func (b bounds) clues() target.Clues {
	request := b.bug.GetHttp().GetRequest()
	clues := target.Clues{Tests: b.bug.Tests, Words: slices.Concat(b.bug.GetCommand().GetRun(), []string{request.GetPath(), request.GetBody()})}
	for _, value := range request.GetHeaders() {
		clues.Words = append(clues.Words, value)
	}
	clues.Files = b.bug.FilePaths()
	for _, name := range b.named {
		if !b.lab.IsCode(name) {
			clues.Files = append(clues.Files, name)
		}
	}
	return clues
}
