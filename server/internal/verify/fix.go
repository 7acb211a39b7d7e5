package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The changes that are no bug fix. SplitFix returns the reproducer together with ErrOnlyTests.
var (
	ErrNoTest    = errors.New("the fix changes no test, so nothing in it shows the bug; add a test that fails without it, or name one with --test")
	ErrOnlyTests = errors.New("the fix changes only tests, so there is no patch to judge")
)

// SplitFix divides a finished fix into a reproducer, made of its changes to tests, and a patch of
// all the rest, which applies once the reproducer's files are in place. accepted names the old tests
// that the fix may remove or break.
func SplitFix(parent *target.Target, head *tree.Tree, accepted []string) (*pb.Reproducer, []byte, error) {
	changed := &pb.ChangedTestsReproducer{Accepted: accepted}
	reproducer := &pb.Reproducer{Kind: &pb.Reproducer_ChangedTests{ChangedTests: changed}}
	// Held-out files are in no tree, so the fix's own copies of them are no part of it.
	if folder := parent.Config.HeldOut; folder != "" {
		head = head.Filter(func(name string) bool { return !config.Matches([]string{folder}, name) })
	}
	for _, change := range tree.Compare(parent.Base, head) {
		if parent.Config.Class(change.Path) != config.Test {
			continue
		}
		if change.New != nil && change.New.Mode == tree.Symlink {
			return nil, nil, fmt.Errorf("the fix makes %s a symbolic link, which a reproducer cannot hold", change.Path)
		}
		reproducer.Files = append(reproducer.Files, asFile(change.Path, change.New))
		changed.Before = append(changed.Before, asFile(change.Path, change.Old))
	}
	if len(reproducer.Files) == 0 {
		return nil, nil, ErrNoTest
	}
	base, err := tree.WithFiles(parent.Base, reproducer.Files)
	if err != nil {
		return nil, nil, err
	}
	if base.Digest() == head.Digest() {
		return reproducer, nil, ErrOnlyTests
	}
	patch, err := tree.Diff(base, head)
	return reproducer, []byte(patch.GetDiff()), err
}

func asFile(path string, file *tree.File) *pb.File {
	if file == nil {
		return &pb.File{Path: path, Deleted: true}
	}
	return &pb.File{Path: path, Content: file.Data, Executable: file.Mode == tree.Executable}
}

// findChangedTests makes the reproducer of those tests that fail with its files and did not without
// them. It ends the reproduction if there are none.
func (r *reproduction) findChangedTests(ctx context.Context) (*station, error) {
	base := r.bug.lab.Base
	var files []string
	for _, file := range r.bug.GetFiles() {
		files = append(files, file.GetPath())
	}
	run := func(role string, on *tree.Tree) (*station, *language.Report, error) {
		s, err := r.stations.openTests(ctx, role, language.Plan{Files: on, TestFiles: files})
		if err != nil {
			return nil, nil, err
		}
		report, err := s.runTests(ctx, language.Selection{Timeout: r.bug.timeout}, r.legs.of(pb.ProofKind_PROOF_KIND_RED, "%s", role))
		return s, report, err
	}
	var working sync.WaitGroup
	defer working.Wait()
	earlier := start(&working, func() (*language.Report, error) {
		before := r.bug.GetChangedTests().GetBefore()
		old, err := tree.WithFiles(base, before)
		if err != nil || len(before) == 0 {
			return nil, err
		}
		_, report, err := run("old-tests", old)
		return report, err
	})
	s, now, err := run("changed-tests", base)
	if err != nil {
		return nil, err
	}
	before, err := earlier.wait(ctx)
	if err != nil {
		return nil, err
	}
	failing := now.IDs(language.Failed, language.TimedOut)
	r.bug.tests = slices.DeleteFunc(slices.Clone(failing), func(id string) bool {
		return before == nil || before.Tests[id].Status >= language.Failed || now.Tests[id].Status == language.Failed && needsNetwork(now, id)
	})
	if len(r.bug.tests) == 0 {
		// A test that failed before is the change's own only if it now fails in another way.
		r.bug.tests = slices.DeleteFunc(failing, func(id string) bool {
			if before == nil {
				return now.Tests[id].File != "" && !slices.Contains(files, now.Tests[id].File)
			}
			is, _ := failureOf(now, id)
			was, _ := failureOf(before, id)
			return sign(is).identity == sign(was).identity && before.Tests[id].Status == now.Tests[id].Status
		})
	}
	if r.bug.tests = outermost(r.bug.tests); len(r.bug.tests) > 0 {
		return s, nil
	}
	if trouble := troubleOf(now); trouble != "" {
		r.end(harnessFault, trouble, "the changed tests do not run without the fix: %s", trouble)
	} else if errored := now.IDs(language.Errored); len(errored) > 0 {
		r.end(harnessFault, now.Tests[errored[0]].Output, "%s did not finish, and no changed test fails without the fix", errored[0])
	} else {
		r.end(green, "", "none of the changed tests fails without the fix")
	}
	return s, nil
}

func needsNetwork(report *language.Report, id string) bool {
	_, output := failureOf(report, id)
	return noNetwork.MatchString(output)
}
