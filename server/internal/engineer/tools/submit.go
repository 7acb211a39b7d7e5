package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"buf.build/go/protovalidate"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	proseLimit = 8 << 10
	// hangLimit is how long a test must run to count as a hang.
	hangLimit = 30 * time.Second
)

func (s *Session) base() *tree.Tree { return s.task.Lab.Base }

// mayChange says early what would be refused or dropped later. It is a help to the engineer: a
// command can get round it, and the verifier does not rely on it.
func (s *Session) mayChange(name string) error {
	rules := s.task.Lab.Config
	class, isNew := rules.Class(name), !s.base().Has(name)
	if s.role != prompt.Patch {
		if class != config.Test || !isNew {
			return fmt.Errorf("%q is not a new test file, and only those are kept", name)
		}
		return nil
	}
	inReproducer := slices.ContainsFunc(s.task.Reproduction.GetReproducer().GetFiles(), func(f *pb.File) bool { return f.GetPath() == name })
	switch {
	case inReproducer || class == config.Test && !isNew:
		return fmt.Errorf("%q is one of the tests that judge the patch; put new tests in a new file", name)
	case class == config.Protected:
		return fmt.Errorf("%q is protected: a patch that touches it is rejected", name)
	case class == config.Dependency && !rules.AllowDependencyChanges:
		return fmt.Errorf("%q lists dependencies, which this repository does not let a patch change", name)
	}
	return nil
}

func (s *Session) submitReport(ctx context.Context, report *pb.Report) (string, error) {
	files, err := s.working.read(ctx)
	if err != nil {
		return "", err
	}
	changes := tree.Compare(s.base(), files)
	if len(changes) == 0 {
		return "", errors.New("no file has changed, so there is no patch; make the fix first, or call give_up")
	}
	if len(report.GetFiles()) == 0 {
		for _, change := range changes {
			report.Files = append(report.Files, change.Path)
		}
	}
	report.RootCause, report.Summary = text.Clip(report.GetRootCause(), proseLimit), text.Clip(report.GetSummary(), proseLimit)
	for _, names := range [][]string{report.GetFiles(), report.GetTestsRun()} {
		for i, name := range names {
			names[i] = text.Line(name, 300)
		}
	}
	s.work = &Work{Proposal: &engineer.Proposal{Tree: files, Report: report}}
	return "The patch is handed in, and goes to the verifier.", nil
}

func (s *Session) submitReproducer(ctx context.Context, args struct {
	testArguments
	Hang bool `json:"hang"`
}) (string, error) {
	added, err := s.newTestFiles(ctx)
	if err != nil {
		return "", err
	}
	reproducer := &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: args.Tests}}, Hang: args.Hang}
	for _, name := range added.Paths() {
		file, _ := added.File(name)
		reproducer.Files = append(reproducer.Files, &pb.File{Path: name, Content: file.Data, Executable: file.Mode == tree.Executable})
	}
	if err := protovalidate.Validate(reproducer); err != nil {
		return "", err
	}
	if args.Hang {
		// Seeing it here would only add a wait to those of the readings that follow.
		reproducer.TimeoutSeconds = int32(hangLimit.Seconds())
	} else if err := s.seeFailure(ctx, added, args.Tests); err != nil {
		return "", err
	}
	s.work = &Work{Reproducer: reproducer}
	return "The reproducer is handed in: " + strings.Join(added.Paths(), ", "), nil
}

func (s *Session) submitHeldOut(ctx context.Context, args testArguments) (string, error) {
	added, err := s.newTestFiles(ctx)
	if err != nil {
		return "", err
	}
	if err := s.seeFailure(ctx, added, args.Tests); err != nil {
		return "", err
	}
	s.work = &Work{HeldOut: added}
	return "The tests are handed in.", nil
}

// newTestFiles leaves out every other change, so that a test's author can neither fix the bug, nor
// plant one, nor weaken an old test.
func (s *Session) newTestFiles(ctx context.Context) (*tree.Tree, error) {
	files, err := s.working.read(ctx)
	if err != nil {
		return nil, err
	}
	added := files.Filter(func(name string) bool {
		file, _ := files.File(name)
		return file.Mode != tree.Symlink && s.mayChange(name) == nil
	})
	if added.Len() == 0 {
		return nil, errors.New("you have added no test file")
	}
	return added, nil
}

// seeFailure runs tests on the base with only the added files, in a fresh sandbox.
func (s *Session) seeFailure(ctx context.Context, added *tree.Tree, tests []string) error {
	files, err := s.base().Overlay(added)
	if err != nil {
		return err
	}
	workspace, err := s.task.Lab.Open(ctx, s.working.role, files)
	if err != nil {
		return sandboxFault(err)
	}
	defer workspace.Close()
	report, err := workspace.RunTests(ctx, tests)
	if err != nil {
		return sandboxFault(err)
	}
	if len(faults(report)) > 0 || len(report.IDs(language.Failed)) == 0 {
		return fmt.Errorf("on the unfixed code with only your new test files, the tests must run and fail, but:\n%s", describe(report))
	}
	return nil
}

func (s *Session) giveUp(_ context.Context, args struct {
	Reason string `json:"reason"`
}) (string, error) {
	reason := "the engineer gave up"
	if s.role != prompt.HeldOut {
		reason += ": " + text.Line(args.Reason, 2000)
	}
	s.failure = &engineer.GaveUp{Reason: reason}
	return "Your work has ended.", nil
}
