package measure

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
)

// Baselines builds and runs tests that hold no patch, each once, however many steps ask for them.
type Baselines struct {
	Pool
	memory *Memory
	// work outlives the step that first asks, and ends with Close.
	work    context.Context
	stop    context.CancelFunc
	pending sync.WaitGroup
	// turns bounds the builds that would otherwise crowd out an engineer's.
	turns chan struct{}

	asking sync.Mutex
	builds map[string]*Future[*Build]
	runs   map[string]*Future[*Baseline]
}

// NewBaselines opens no sandbox yet. memory may be nil.
func NewBaselines(ctx context.Context, lab *target.Lab, memory *Memory) *Baselines {
	b := &Baselines{
		Pool: Pool{Lab: lab}, memory: memory, turns: make(chan struct{}, max(1, runtime.NumCPU()/2)),
		builds: map[string]*Future[*Build]{}, runs: map[string]*Future[*Baseline]{},
	}
	b.work, b.stop = context.WithCancel(ctx)
	return b
}

// Close ends the work and destroys its sandboxes. It does nothing on nil.
func (b *Baselines) Close() {
	if b == nil {
		return
	}
	b.stop()
	b.pending.Wait()
	b.Pool.Close()
}

// Request asks for all of a plan's tests to be run. Its canaries are planted for it.
type Request struct {
	Role     string
	Plan     language.Plan
	Timeout  time.Duration
	Patience Patience
	// InTurn lets the build wait for others, where nobody waits for it yet.
	InTurn bool
	// Rerun, if set, holds the files of all passing tests that will run again on the build. Where the run is
	// remembered, the others then need not be built.
	Rerun []string
}

func (r Request) planKey() string {
	return fmt.Sprintf("%s %q", r.Plan.Files.Digest(), slices.Sorted(slices.Values(r.Plan.TestFiles)))
}

func (r Request) key() string {
	return fmt.Sprint(r.planKey(), target.IsSecret(r.Role), r.Timeout, r.Patience)
}

// Baseline is a set of tests as they ran without a patch. It is shared, so nothing may change it.
type Baseline struct {
	Request
	Observed
	// Remembered says that the passes are from an earlier verdict.
	Remembered bool
	from       *Baselines
}

// Observed is what one run showed.
type Observed struct {
	SandboxID string
	Report    *language.Report
	// Disturbed holds the files that the tests change by themselves.
	Disturbed map[string]bool
}

// excuses lists the tests that did not pass, and so need not pass with a patch.
func (o *Observed) excuses() []string {
	return o.Report.IDs(append([]language.Status{language.Skipped}, Failing...)...)
}

// canBeRemembered reports whether all that would excuse a patch is in the excuses, which can be run again
// alone. Only another whole run shows whether a bad ending or a disturbed file came by chance.
func (o *Observed) canBeRemembered() bool {
	for _, pkg := range o.Report.Packages {
		if pkg.Failed {
			return false
		}
	}
	return len(o.Disturbed) == 0 && TroubleOf(o.Report) == ""
}

// Build returns the build on which the tests can run again.
func (b *Baseline) Build(ctx context.Context) (*Build, error) {
	return b.from.Build(b.Request).Wait(ctx)
}

// Forget keeps later verdicts from using a baseline that no longer tells what the base does.
func (b *Baseline) Forget() { b.from.memory.keep(b.from.Lab, b.Request, nil) }

// Build starts the request's build, unless that has been started.
func (b *Baselines) Build(request Request) *Future[*Build] {
	return once(b, b.builds, fmt.Sprint(request.planKey(), target.IsSecret(request.Role), request.Rerun), func() (built *Build, err error) {
		request.Plan.TestFiles, request.Plan.Canaries = b.filesToBuild(request), language.NewCanaries()
		build := func() (err error) {
			built, err = b.OpenTests(b.work, request.Role, request.Plan)
			return err
		}
		if request.InTurn {
			err = b.InTurn(b.work, build)
		} else {
			err = build()
		}
		return built, err
	})
}

// filesToBuild is nil for every test.
func (b *Baselines) filesToBuild(request Request) []string {
	if request.Plan.TestFiles != nil || request.Rerun == nil {
		return request.Plan.TestFiles
	}
	earlier := b.memory.recall(b.Lab, request)
	if earlier == nil {
		return nil
	}
	files := slices.Clone(request.Rerun)
	for _, id := range earlier.excuses() {
		files = append(files, earlier.Report.Tests[id].File)
	}
	if slices.Contains(files, "") {
		return nil
	}
	return Union(files)
}

// Measure starts the request's run, unless that has been started.
func (b *Baselines) Measure(request Request) *Future[*Baseline] {
	return once(b, b.runs, request.key(), func() (_ *Baseline, err error) {
		line := &Baseline{Request: request, from: b}
		if earlier := b.memory.recall(b.Lab, request); earlier != nil {
			line.Observed = *earlier
			if line.Remembered, err = line.stillHolds(b.work); line.Remembered || err != nil {
				return line, err
			}
		}
		if err := line.observe(b.work); err != nil {
			return nil, err
		}
		if line.canBeRemembered() {
			b.memory.keep(b.Lab, request, &line.Observed)
		}
		return line, nil
	})
}

func once[T any](b *Baselines, started map[string]*Future[T], key string, work func() (T, error)) *Future[T] {
	b.asking.Lock()
	defer b.asking.Unlock()
	if started[key] == nil {
		started[key] = Start(&b.pending, work)
	}
	return started[key]
}

func (b *Baseline) observe(ctx context.Context) error {
	build, err := b.Build(ctx)
	if err == nil && b.Plan.TestFiles == nil && build.Plan.TestFiles != nil {
		b.Rerun = nil
		build, err = b.Build(ctx)
	}
	if err != nil {
		return err
	}
	b.SandboxID = build.ID()
	if b.Report, err = build.RunTests(ctx, language.Selection{Canaries: true, Timeout: b.Timeout}, b.Patience, Discard); err != nil {
		return err
	}
	b.Disturbed, err = build.Disturbed(ctx)
	return err
}

// stillHolds runs the excuses again. A remembered pass can only make a verdict stricter.
func (b *Baseline) stillHolds(ctx context.Context) (bool, error) {
	excuses := b.excuses()
	if len(excuses) == 0 {
		return true, nil
	}
	build, err := b.Build(ctx)
	if err != nil {
		return false, err
	}
	now, err := build.RunTests(ctx, language.Selection{Names: Outermost(excuses), Timeout: b.Timeout}, b.Patience, Discard)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(excuses, func(id string) bool { return now.Tests[id].Status != b.Report.Tests[id].Status }), nil
}

// InTurn runs a build when few others are under way.
func (b *Baselines) InTurn(ctx context.Context, build func() error) error {
	select {
	case b.turns <- struct{}{}:
		defer func() { <-b.turns }()
		return build()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
