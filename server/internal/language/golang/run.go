package golang

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	// maxRestarts bounds how often a package is started again after a test ended its process.
	maxRestarts = 100
	// maxWaiting bounds the time spent on a package's tests that hang, after the first.
	maxWaiting = 100 * time.Second
	// maxPatternBytes keeps a pattern below the kernel's limit on one argument.
	maxPatternBytes = 100 << 10
)

// Run runs each selected package in a process of its own, several at a time.
func (s *suite) Run(ctx context.Context, selection language.Selection) (*language.Report, error) {
	if s.stage != nil {
		if err := s.stage.Reset(ctx); err != nil {
			return nil, err
		}
	}
	report := language.NewReport()
	report.Commands, s.unreported, report.Fault = s.unreported, nil, s.fault
	for _, dir := range slices.Sorted(maps.Keys(s.faults)) {
		if bearsOn(selection.TestFiles, dir) {
			report.Packages[dir] = language.Package{Fault: s.faults[dir]}
			report.Fault = cmp.Or(report.Fault, s.faults[dir])
		}
	}
	var runs []*packageRun
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, dir := range slices.Sorted(maps.Keys(s.binaries)) {
		run := &packageRun{suite: s, binary: s.binaries[dir], report: language.NewReport()}
		run.timeout = cmp.Or(selection.Timeout, s.runner.config.Limits.Time, sandbox.DefaultLimits.Time)
		tests := s.layout.selected(selection.Names, dir, run.files)
		if selection.Names == nil && bearsOn(selection.TestFiles, dir) || len(tests) > 0 {
			runs = append(runs, run)
			group.Go(func() error {
				if selection.Cover {
					return run.allWithCoverage(groupCtx, tests, selection.Canaries)
				}
				return run.all(groupCtx, tests, selection.Canaries)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, run := range runs {
		maps.Copy(report.Tests, run.report.Tests)
		report.Packages[run.dir] = run.result
		report.Commands = append(report.Commands, run.report.Commands...)
		report.Cover(run.report.Coverage)
	}
	return report, nil
}

// packageRun is one run of one package, which may take several processes.
type packageRun struct {
	*binary
	suite   *suite
	timeout time.Duration
	report  *language.Report
	result  language.Package
	// profiles starts the name of each coverage profile. It is empty where none is wanted.
	profiles string
	// interrupted says that a process ended before its tests did.
	interrupted bool
}

// all runs the tests, or the whole package if there are none.
func (p *packageRun) all(ctx context.Context, tests []string, withCanaries bool) error {
	var canaries []string
	for _, canary := range p.canaries {
		canaries = append(canaries, canaryFunction(canary))
	}
	withCanaries = withCanaries && canaries != nil
	if withCanaries {
		p.result.Canaries = map[language.Canary]language.Status{}
		for _, canary := range p.canaries {
			p.result.Canaries[canary] = language.Missing
		}
	}
	if len(Pattern(tests)) > maxPatternBytes {
		tests = nil
	}
	if withCanaries && tests != nil {
		return p.untilDone(ctx, append(tests, canaries...), nil)
	}
	// A canary that fails would hide what TestMain makes of a clean run, so a whole package's
	// canaries get a process of their own.
	if err := p.untilDone(ctx, tests, canaries); err != nil || !withCanaries || !p.result.Finished {
		return err
	}
	return p.untilDone(ctx, canaries, nil)
}

// untilDone starts the binary again for as long as a test ends it and others have yet to run.
func (p *packageRun) untilDone(ctx context.Context, tests, skip []string) error {
	serial := false
	var waited time.Duration
	for range maxRestarts {
		result, err := p.start(ctx, tests, skip, serial)
		if err != nil {
			return err
		}
		printed := readTranscript(result.Stdout)
		timedOut := result.Exceeded == sandbox.LimitTime || timeoutPanic.Match(result.Stderr)
		p.result.Finished = printed.verdict != "" && result.Exceeded == "" && !timedOut
		p.record(printed)
		if p.result.Finished {
			p.checkExit(printed, result)
			return nil
		}
		p.interrupted = true
		culprits := printed.culprits(result.Stderr)
		if len(culprits) > 1 && !serial && !timedOut {
			serial, culprits = true, nil
		} else if len(culprits) == 0 {
			p.result.Output += fmt.Sprintf("%s\nexit status %d\n", result.Stderr, result.ExitCode)
			return nil
		}
		p.blame(printed, culprits, result, timedOut)
		next := skipAfter(skip, printed, culprits)
		if timedOut {
			waited += p.timeout
		}
		if len(next) == len(skip) && culprits != nil || len(Pattern(next)) > maxPatternBytes || waited > max(p.timeout, maxWaiting) {
			return nil
		}
		skip = next
	}
	return nil
}

var timeoutPanic = regexp.MustCompile(`(?m)^panic: test timed out after `)

// skipAfter adds to skip the culprits and the tests that are done.
func skipAfter(skip []string, printed *transcript, culprits []string) []string {
	next := slices.Concat(skip, culprits)
	for _, name := range printed.ended {
		if !strings.Contains(name, "/") && !slices.ContainsFunc(culprits, func(culprit string) bool { return strings.HasPrefix(culprit, name+"/") }) {
			next = append(next, name)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func (p *packageRun) start(ctx context.Context, tests, skip []string, serial bool) (sandbox.Result, error) {
	// The binary's own alarm comes first, since it says where each goroutine was.
	command := sandbox.Command{
		Args:    []string{p.path(), "-test.v=test2json", "-test.paniconexit0", "-test.timeout=" + p.timeout.String()},
		Dir:     path.Join(sandbox.WorkDir, p.dir),
		Timeout: p.timeout + 5*time.Second,
		Keep:    isTranscriptLine,
	}
	if len(tests) > 0 {
		command.Args = append(command.Args, "-test.run="+Pattern(tests))
	}
	if len(skip) > 0 {
		command.Args = append(command.Args, "-test.skip="+Pattern(skip))
	}
	if serial {
		command.Args = append(command.Args, "-test.parallel=1")
	}
	if p.covered {
		// Without the variable, a test that starts its own binary again would see a warning.
		command.Env = []string{"GOCOVERDIR=/tmp"}
		if p.profiles != "" {
			command.Args = append(command.Args, "-test.coverprofile="+p.profiles+rand.Text())
		}
	}
	result, err := p.suite.box.Exec(ctx, command)
	p.report.Commands = append(p.report.Commands, language.Command{Args: command.Args, Result: result})
	return result, err
}
