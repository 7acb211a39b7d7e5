package verify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// stations opens sandboxes, and destroys them all at the end.
type stations struct {
	lab *target.Lab
	mu  sync.Mutex
	all []*station
}

// station is a sandbox in which one tree is built once and run many times, one run at a time.
type station struct {
	lab       *target.Lab
	workspace *target.Workspace
	plan      language.Plan
	suite     language.Suite
	// build is the reproducer's own build, if it has one, until a run has reported it.
	build []language.Command
	// fault says why that build failed.
	fault string
	// stamps identifies each file as it was before any run.
	stamps map[string]string

	running sync.Mutex
	// slowdown is how many times slower than an idle one the machine was last found to be.
	slowdown float64
}

func (s *stations) open(ctx context.Context, role string, files *tree.Tree) (*station, error) {
	workspace, err := s.lab.Open(ctx, role, files)
	if err != nil {
		return nil, err
	}
	opened := &station{lab: s.lab, workspace: workspace, plan: language.Plan{Files: files}, slowdown: 1}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, opened)
	return opened, nil
}

// openTests builds a tree's tests. With canaries, it also notes the state of every file.
func (s *stations) openTests(ctx context.Context, role string, plan language.Plan) (*station, error) {
	opened, err := s.open(ctx, role, plan.Files)
	if err != nil {
		return nil, err
	}
	return opened, opened.buildTests(ctx, plan)
}

func (s *station) buildTests(ctx context.Context, plan language.Plan) (err error) {
	s.plan = plan
	if plan.Canaries != nil {
		if err := s.stamp(ctx, sandbox.WorkDir); err != nil {
			return err
		}
	}
	if s.suite, err = s.workspace.Build(ctx, plan); err != nil || plan.Canaries == nil {
		return err
	}
	return s.stamp(ctx, language.BuildDir)
}

func (s *stations) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	for _, opened := range s.all {
		// The provider sweeps up a sandbox that will not go, and no result depends on it.
		closing.Go(func() { opened.workspace.Close() })
	}
	closing.Wait()
	s.all = nil
}

func (s *station) id() string { return s.workspace.Sandbox().Info().ID }

func (s *station) runTests(ctx context.Context, selection language.Selection, record recorder) (*language.Report, error) {
	report, err := s.observeTests(ctx, selection)
	if err == nil {
		record(s.id(), pb.Reading_READING_UNSPECIFIED, report.Commands...)
	}
	return report, err
}

func (s *station) observeTests(ctx context.Context, selection language.Selection) (report *language.Report, err error) {
	var earlier []language.Command
	err = s.patiently(ctx, selection.Timeout, func(timeout time.Duration) (bool, error) {
		selection.Timeout = timeout
		if report != nil {
			earlier = report.Commands
		}
		if report, err = s.suite.Run(ctx, selection); err != nil {
			return false, err
		}
		return report.Exceeded() == sandbox.LimitTime || len(report.IDs(language.TimedOut)) > 0, nil
	})
	if err != nil {
		return nil, err
	}
	for _, command := range earlier {
		// The limit that the first try met is no longer a fact about the tree.
		command.Result.Exceeded = ""
		report.Commands = append([]language.Command{command}, report.Commands...)
	}
	return report, nil
}

func (s *station) exec(ctx context.Context, command sandbox.Command) (result sandbox.Result, err error) {
	err = s.patiently(ctx, command.Timeout, func(timeout time.Duration) (bool, error) {
		command.Timeout = timeout
		result, err = s.workspace.Exec(ctx, command)
		return result.Exceeded == sandbox.LimitTime, err
	})
	return result, err
}

// runBuild runs a target's or a finding's build command. One that was stopped says nothing about the tree.
func (s *station) runBuild(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := s.exec(ctx, command)
	switch {
	case err == nil && result.Exceeded != "":
		err = fmt.Errorf("a build passed the sandbox's %s limit", result.Exceeded)
	case err == nil && result.ExitCode == killed:
		err = errors.New("a build was killed")
	}
	return result, err
}

// killed is the exit status after SIGKILL.
const killed = 137
