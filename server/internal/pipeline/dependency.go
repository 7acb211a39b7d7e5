package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// checkDependency refuses what no run could open. It reports whether the finding's own patch can
// only be applied once a package is open.
func checkDependency(finding *pb.Finding, frozen *target.Target) (mayOpen bool, err error) {
	name := finding.GetDependency()
	if name == "" {
		return len(finding.GetPackages()) > 0 && finding.GetReproducer().GetChangedTests() == nil, nil
	}
	if finding.GetReproducer().GetChangedTests() != nil {
		return false, cannotOpen(name, errors.New("a finished change is judged as it is, with its own patches to dependencies"))
	}
	if _, err := frozen.Opener(""); err != nil {
		return false, cannotOpen(name, err)
	}
	return true, nil
}

func cannotOpen(name string, why error) error {
	return refusal.Invalid("BAD_DEPENDENCY", "%s cannot be patched: %v", name, why)
}

// withDependency returns the lab with the package that the finding names open, if it names one.
func (r *run) withDependency(ctx context.Context, lab *target.Lab) (*target.Lab, error) {
	mayOpen, err := checkDependency(r.in.GetFinding(), lab.Target)
	if err != nil || !mayOpen {
		return lab, err
	}
	lab, err = r.openDependency(ctx, lab)
	// A patch that may need an open package could not be tried when it was given.
	if patch := r.in.GetFinding().GetCandidatePatch(); err == nil && len(patch) > 0 && len(r.in.GetAttempts()) == 0 {
		_, err = applyCandidate(lab.Target, patch)
	}
	return lab, err
}

// openDependency opens the package that a user named, or else the first of an advisory's. An advisory
// may as well be about the project itself, or be met by a change to the project, so a package of its
// that cannot be opened ends the run only if the finding's own patch needed it.
func (r *run) openDependency(ctx context.Context, lab *target.Lab) (*target.Lab, error) {
	finding := r.in.GetFinding()
	if name := finding.GetDependency(); name != "" {
		return r.openPackage(ctx, lab, &pb.AffectedPackage{Name: name})
	}
	patch := finding.GetCandidatePatch()
	if _, err := tree.Apply(lab.Base, patch); err == nil {
		return lab, nil
	}
	var refused error
	for _, named := range finding.GetPackages() {
		if len(patch) == 0 && named.GetFixReleased() && lab.Config.AllowDependencyChanges {
			r.noteOnce("The source of %s stays closed, since a release has the fix and the target allows an upgrade", named.GetName())
			return lab, nil
		}
		opened, err := r.openPackage(ctx, lab, named)
		if !refusal.Is(err, refusal.KindInvalid) {
			return opened, err
		}
		refused = cmp.Or(refused, err)
	}
	if len(patch) > 0 {
		_, err := applyCandidate(lab.Target, patch)
		return nil, refusal.Invalid("BAD_DEPENDENCY", "%v; and %v", refused, err)
	}
	r.noteOnce("%v. Only the project's own source is open to a patch", refused)
	return lab, nil
}

func (r *run) openPackage(ctx context.Context, lab *target.Lab, named *pb.AffectedPackage) (*target.Lab, error) {
	opened, pkg, err := lab.OpenPackage(ctx, named.GetEcosystem(), named.GetName())
	if why, ok := errors.AsType[language.Unpatchable](err); ok {
		return nil, cannotOpen(named.GetName(), why)
	}
	switch {
	case err != nil:
		return nil, err
	case pkg.InTree:
		r.noteOnce("The source of %s is in the repository, so it is patched like any other", pkg.Name)
	case len(pkg.OtherVersions) > 0:
		r.noteOnce("The source of %s %s is open to a patch, in %s. Also installed, and left as it is: %s",
			pkg.Name, pkg.Version, pkg.Folder, strings.Join(pkg.OtherVersions, ", "))
	default:
		r.noteOnce("The source of %s %s is open to a patch, in %s", pkg.Name, pkg.Version, pkg.Folder)
	}
	return opened, nil
}

// noteOnce says nothing for the later labs of a run, which differ only in their reproducer.
func (r *run) noteOnce(format string, args ...any) {
	if r.lab == nil {
		r.journal.Emit(incident.Note(format, args...))
	}
}

// packagePatch turns an engineer's patch into the one to deliver, where a dependency is open. One that
// breaks the wall stays as it was written, for the verifier to reject.
func packagePatch(ctx context.Context, lab *target.Lab, proposal *engineer.Proposal, written *pb.Patch) (*pb.Patch, error) {
	opened := lab.Config.Opened
	if opened == nil {
		return written, nil
	}
	packaged, err := lab.Package(ctx, proposal.Tree)
	if why, ok := errors.AsType[language.Unpatchable](err); ok {
		return nil, &engineer.GaveUp{Reason: "its change cannot be delivered: " + why.Error(), Leads: proposal.Leads}
	}
	if err != nil {
		return nil, fmt.Errorf("delivering the patch to %s: %w", opened.Name, err)
	}
	patch := written
	if packaged != nil {
		if patch, err = derive(lab.Closed().Base, &engineer.Proposal{Tree: packaged, Leads: proposal.Leads}); err != nil {
			return nil, err
		}
	}
	patch.Dependency = &pb.DependencyPatch{Name: opened.Name, Version: opened.Version, Folder: opened.Folder, SourceDiff: written.GetDiff()}
	return patch, nil
}

// writtenDiff is a patch as its author wrote it, which is how an engineer or a later run can use it.
func writtenDiff(patch *pb.Patch) string {
	return cmp.Or(patch.GetDependency().GetSourceDiff(), patch.GetDiff())
}
