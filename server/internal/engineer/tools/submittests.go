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
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// hangLimit is how long a test must run to count as a hang.
const hangLimit = 30 * time.Second

func (s *Session) submitReproducer(ctx context.Context, args struct {
	testArguments
	Hang bool `json:"hang"`
}) (string, error) {
	written, err := s.writtenTests(ctx)
	if err != nil {
		return "", err
	}
	reproducer := &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: args.Tests}}, Hang: args.Hang}
	for _, name := range written.Paths() {
		file, _ := written.File(name)
		reproducer.Files = append(reproducer.Files, &pb.File{Path: name, Content: file.Data, Executable: file.Mode == tree.Executable})
	}
	if err := protovalidate.Validate(reproducer); err != nil {
		return "", err
	}
	extends := slices.ContainsFunc(written.Paths(), s.base().Has)
	switch {
	case args.Hang && extends:
		return "", errors.New("a test that hangs must be in a new file, so that the old tests can still run; revert your changes to the old ones")
	case args.Hang:
		// Seeing it here would only add a wait to those of the readings that follow.
		reproducer.TimeoutSeconds = int32(hangLimit.Seconds())
	default:
		failing, err := s.seeFailure(ctx, written, args.Tests)
		if err == nil && extends {
			err = s.seeOldTestsPass(ctx, written, failing)
		}
		if err != nil {
			return "", err
		}
	}
	s.work = &Work{Reproducer: reproducer}
	return "The reproducer is handed in: " + strings.Join(written.Paths(), ", "), nil
}

func (s *Session) submitHeldOut(ctx context.Context, args testArguments) (string, error) {
	written, err := s.writtenTests(ctx)
	if err != nil {
		return "", err
	}
	if _, err := s.seeFailure(ctx, written, args.Tests); err != nil {
		return "", err
	}
	s.work = &Work{HeldOut: written}
	return "The tests are handed in.", nil
}

// writtenTests leaves out every other change, so that a test's author can neither fix the bug nor
// plant one. It refuses an old test file that has lost a line.
func (s *Session) writtenTests(ctx context.Context) (*tree.Tree, error) {
	files, err := s.working.read(ctx)
	if err != nil {
		return nil, err
	}
	written := map[string]tree.File{}
	for _, change := range tree.Compare(s.base(), files) {
		if change.New == nil || change.New.Mode == tree.Symlink || s.mayChange(change.Path) != nil {
			continue
		}
		if change.Old != nil {
			if line, lost := firstLostLine(string(change.Old.Data), string(change.New.Data)); lost {
				return nil, fmt.Errorf("you may only add lines to %q, but %q was changed or removed; put it back, or use sandbox_revert", change.Path, text.Line(line, 200))
			}
		}
		written[change.Path] = *change.New
	}
	if len(written) == 0 {
		return nil, errors.New("you have added no test file, and no case to an old one")
	}
	return tree.New(written)
}

// firstLostLine looks for the old lines among the new, in order. It allows for what a new row does
// to its neighbours: a formatter aligns them again, and the last one gains a comma.
func firstLostLine(before, after string) (string, bool) {
	plain := func(line string) string { return strings.TrimSuffix(strings.Join(strings.Fields(line), " "), ",") }
	rest := strings.Split(after, "\n")
	for line := range strings.Lines(before) {
		want := plain(line)
		if want == "" {
			continue
		}
		at := slices.IndexFunc(rest, func(candidate string) bool { return plain(candidate) == want })
		if at < 0 {
			return line, true
		}
		rest = rest[at+1:]
	}
	return "", false
}

// seeFailure returns those of the tests that fail, and refuses them if none does.
func (s *Session) seeFailure(ctx context.Context, written *tree.Tree, tests []string) ([]string, error) {
	report, err := s.runOnBase(ctx, written, tests)
	if err != nil {
		return nil, err
	}
	failing := report.IDs(language.Failed)
	if len(faults(report)) > 0 || len(failing) == 0 {
		return nil, fmt.Errorf("on the unfixed code with only your changes to tests, the tests must run and fail, but:\n%s", describe(report))
	}
	return failing, nil
}

// seeOldTestsPass refuses added lines that skip, hide or break a test outside the reproducer, since
// that test would no longer judge the patch.
func (s *Session) seeOldTestsPass(ctx context.Context, written *tree.Tree, reproducer []string) error {
	before, err := s.runOnBase(ctx, nil, nil)
	if err != nil {
		return err
	}
	after, err := s.runOnBase(ctx, written, nil)
	if err != nil {
		return err
	}
	for _, id := range before.IDs(language.Passed) {
		if after.Tests[id].Status != language.Passed && !slices.Contains(reproducer, id) {
			return fmt.Errorf("%s passed before your changes and no longer does; name it if it shows the bug, or leave it as it was", id)
		}
	}
	return nil
}

// runOnBase runs tests on the base with only the written files, in a fresh sandbox.
func (s *Session) runOnBase(ctx context.Context, written *tree.Tree, tests []string) (*language.Report, error) {
	files, err := s.base().Overlay(written)
	if err != nil {
		return nil, err
	}
	workspace, err := s.task.Lab.Open(ctx, s.working.role, files)
	if err != nil {
		return nil, sandboxFault(err)
	}
	defer workspace.Close()
	report, err := workspace.RunTests(ctx, tests)
	if err != nil {
		return nil, sandboxFault(err)
	}
	return report, nil
}
