package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	red          = pb.Reading_READING_RED
	green        = pb.Reading_READING_GREEN
	differentBug = pb.Reading_READING_DIFFERENT_BUG
	harnessFault = pb.Reading_READING_HARNESS_FAULT
)

// defaultHangTimeout is how long a run may take before it counts as the hang that a finding declares.
const defaultHangTimeout = 10 * time.Second

// bug runs a reproducer of any kind.
type bug struct {
	*pb.Reproducer
	lab *target.Lab
	// tests holds the ids of the tests that show the bug, where tests do.
	tests []string
	// timeout is zero where the finding sets none.
	timeout time.Duration
}

func newBug(lab *target.Lab, reproducer *pb.Reproducer, tests []string) *bug {
	b := &bug{Reproducer: reproducer, lab: lab, tests: tests, timeout: time.Duration(reproducer.GetTimeoutSeconds()) * time.Second}
	if reproducer.GetHang() && b.timeout == 0 {
		b.timeout = min(defaultHangTimeout, cmp.Or(lab.Config.Limits.Time, defaultHangTimeout))
	}
	return b
}

func (b *bug) isTests() bool { return b.GetCommand() == nil && b.GetHttp() == nil }

// open builds no more of a tree than the reproducer needs.
func (b *bug) open(ctx context.Context, in *stations, role string, files *tree.Tree) (*station, error) {
	opened, err := in.open(ctx, role, files)
	if err != nil {
		return nil, err
	}
	return opened, b.build(ctx, opened, files)
}

func (b *bug) build(ctx context.Context, s *station, files *tree.Tree) error {
	if b.isTests() {
		return s.buildTests(ctx, language.Plan{Files: files, Names: b.tests})
	}
	s.plan, s.build, s.fault = language.Plan{Files: files}, nil, ""
	if err := s.stamp(ctx, sandbox.WorkDir); err != nil {
		return err
	}
	args := slices.Concat(b.GetCommand().GetBuild(), b.GetHttp().GetBuild())
	if len(args) == 0 {
		return nil
	}
	result, err := s.runBuild(ctx, sandbox.Command{Args: args})
	if err != nil {
		return err
	}
	if s.build = []language.Command{{Args: args, Result: result}}; result.ExitCode != 0 {
		s.fault = fmt.Sprintf("the build failed with status %d: %s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	return nil
}

// sighting is what a run showed, whatever the kind of reproducer. At most one of its first three
// fields decides the reading, in their order.
type sighting struct {
	// failures holds a signature for each way in which it failed.
	failures []signature
	// timedOut names what was still running at the time limit.
	timedOut []string
	// trouble says why there is no result.
	trouble string

	// summary says in a few words what failed, and output shows it.
	summary, output string
	// undecided marks trouble that a right fix could cause too.
	undecided bool
	duration  time.Duration
	commands  []language.Command
	// report is nil but for tests.
	report *language.Report
}

// observation is a sighting and how it reads.
type observation struct {
	sighting
	reading pb.Reading
}

// classify is the one place where a run becomes a reading. With no frozen bug to compare with, any
// failure is red.
func (b *bug) classify(seen sighting, frozen *pb.Reproduction) observation {
	if len(seen.timedOut) > 0 {
		seen.summary = seen.timedOut[0] + " ran out of time"
		if b.GetHang() {
			for _, what := range seen.timedOut {
				seen.failures = append(seen.failures, signature{what + ": hangs", what + ": hangs"})
			}
		} else if len(seen.failures) == 0 {
			seen.trouble = seen.summary
		}
	}
	switch {
	case len(seen.failures) > 0 && noNetwork.MatchString(seen.output):
		seen.summary, seen.undecided = "it fails for want of a network, which no sandbox has", true
		return observation{seen, harnessFault}
	case len(seen.failures) > 0 && (frozen == nil || isFrozen(seen.failures, frozen)):
		return observation{seen, red}
	case len(seen.failures) > 0:
		return observation{seen, differentBug}
	case seen.trouble != "":
		seen.summary, seen.output = text.Line(seen.trouble, 300), cmp.Or(seen.output, seen.trouble)
		return observation{seen, harnessFault}
	}
	return observation{seen, green}
}

// isFrozen reports whether each failure is one that the reproduction saw.
func isFrozen(failures []signature, frozen *pb.Reproduction) bool {
	known := strings.Split(frozen.GetIdentity(), "\n")
	return !slices.ContainsFunc(failures, func(failure signature) bool {
		return !slices.Contains(known, failure.identity) && !slices.Contains(known, failure.site)
	})
}

// joined writes all of a run's failures as one signature, a line for each.
func joined(failures []signature) signature {
	var identities, sites []string
	for _, failure := range failures {
		identities, sites = append(identities, failure.identity), append(sites, failure.site)
	}
	return signature{strings.Join(identities, "\n"), strings.Join(sites, "\n")}
}

// runOptions are what differs between the runs of one reproducer.
type runOptions struct {
	frozen   *pb.Reproduction
	canaries bool
	// timeout applies where the finding sets none.
	timeout time.Duration
	record  recorder
}

// observe runs the reproducer once, in fresh processes.
func (b *bug) observe(ctx context.Context, s *station, options runOptions) (observation, error) {
	seen, err := b.sight(ctx, s, cmp.Or(b.timeout, options.timeout), options.canaries)
	if err != nil {
		return observation{}, err
	}
	observed := b.classify(seen, options.frozen)
	s.running.Lock()
	build := s.build
	s.build = nil
	s.running.Unlock()
	options.record(s.id(), observed.reading, slices.Concat(build, seen.commands)...)
	return observed, nil
}

func (b *bug) sight(ctx context.Context, s *station, timeout time.Duration, canaries bool) (sighting, error) {
	switch {
	case s.fault != "":
		return sighting{trouble: s.fault}, nil
	case b.GetCommand() != nil:
		return sightCommand(ctx, s, b.GetCommand(), timeout)
	case b.GetHttp() != nil:
		return sightExchange(ctx, s, b.GetHttp(), timeout)
	}
	report, err := s.observeTests(ctx, language.Selection{Names: b.tests, Canaries: canaries, Timeout: timeout})
	if err != nil {
		return sighting{}, err
	}
	return sightTests(report, b.tests), nil
}
