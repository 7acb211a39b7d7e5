package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const proseLimit = 8 << 10

func (s *Session) base() *tree.Tree { return s.task.Lab.Base }

// mayChange says early what would be refused or dropped later. It is a help to the engineer: a
// command can get round it, and the verifier does not rely on it.
func (s *Session) mayChange(name string) error {
	rules := s.task.Lab.Config
	class, isNew := rules.Class(name), !s.base().Has(name)
	switch {
	case s.role == prompt.Reproducer && class != config.Test:
		return fmt.Errorf("%q is not a test file, and only those are kept", name)
	case s.role == prompt.HeldOut && (class != config.Test || !isNew):
		return fmt.Errorf("%q is not a new test file, and only those are kept", name)
	case s.role != prompt.Patch:
		return nil
	}
	inReproducer := slices.ContainsFunc(s.task.Reproduction.GetReproducer().GetFiles(), func(f *pb.File) bool { return f.GetPath() == name })
	switch {
	case inReproducer && class != config.Source || class == config.Test && !isNew:
		return fmt.Errorf("%q is one of the tests that judge the patch; put new tests in a new file", name)
	case class == config.Protected:
		return fmt.Errorf("%q is protected: a patch that touches it is rejected", name)
	case class == config.Dependency && rules.Opened != nil:
		return fmt.Errorf("%q is a dependency file, and only the source in %s/ is open to the patch", name, rules.Opened.Folder)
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
	proposal := &engineer.Proposal{Tree: files, Report: report}
	if examples := s.holdForRevision(ctx, proposal); examples != "" {
		return examples, nil
	}
	s.work = &Work{Proposal: proposal}
	return "The patch is handed in, and goes to the verifier.", nil
}

func (s *Session) giveUp(_ context.Context, args struct {
	Reason string `json:"reason"`
}) (string, error) {
	reason := "the engineer gave up"
	if s.role != prompt.HeldOut {
		reason += ": " + text.Line(args.Reason, 2000)
	}
	s.held, s.failure = nil, &engineer.GaveUp{Reason: reason}
	return "Your work has ended.", nil
}
