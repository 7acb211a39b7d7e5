package measure

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
)

// Patience says what to make of a run that is out of time.
type Patience int

const (
	// MustFinish repeats it, since the machine may have stood still where nothing could see that.
	MustFinish Patience = iota
	// MayHang takes it as it is, unless the machine was seen to pause or is loaded. It is for runs
	// that are expected to hang, and for those that are repeats already.
	MayHang
)

const (
	// maxSlowdown bounds how far load can stretch a time limit.
	maxSlowdown = 10
	// busySlowdown is the least that counts as a busy machine.
	busySlowdown = 1.4
	// maxTries bounds the repeats of one run.
	maxTries = 4
)

// Patiently runs work, which reports whether it ran out of time. A run during which the machine
// paused is void. A late one on a loaded machine gets the time that it would have had on an idle one.
func (b *Build) Patiently(ctx context.Context, timeout time.Duration, patience Patience, work func(time.Duration) (late bool, err error)) error {
	b.running.Lock()
	defer b.running.Unlock()
	defer b.pool.work()()
	timeout = cmp.Or(timeout, b.Lab.Config.Limits.Time, sandbox.DefaultLimits.Time)
	repeated := false
	for range maxTries {
		paused := watchForPause()
		late, err := work(b.stretched(timeout))
		switch wasPaused := paused(); {
		case err != nil:
			return err
		case wasPaused:
			continue
		case !late || repeated:
			return nil
		}
		slowdown, err := b.measureSlowdown(ctx)
		if err != nil {
			return err
		}
		slowdown = min(slowdown, maxSlowdown)
		if patience == MayHang && slowdown < 2*b.slowdown {
			return nil
		}
		b.slowdown, repeated = max(slowdown, b.slowdown), true
	}
	return fmt.Errorf("the machine stood still so often that none of %d tries of one run can be relied on", maxTries)
}

// Stretched gives the time that runs with this limit now get.
func (b *Build) Stretched(timeout time.Duration) time.Duration {
	b.running.Lock()
	defer b.running.Unlock()
	return b.stretched(timeout)
}

func (b *Build) stretched(timeout time.Duration) time.Duration {
	return time.Duration(float64(timeout) * b.slowdown).Round(time.Millisecond)
}

// IsBusy reports whether other work is taking the sandbox's processors now.
func (b *Build) IsBusy(ctx context.Context) (bool, error) {
	slowdown, err := b.measureSlowdown(ctx)
	return slowdown >= busySlowdown, err
}

// work counts one more build or run, until the function that it returns is called.
func (p *Pool) work() (done func()) {
	p.working.Add(1)
	return func() { p.working.Add(-1) }
}

// AwaitIdle returns once nothing has been built or run in the pool for a moment.
func (p *Pool) AwaitIdle(ctx context.Context) error {
	const beat, idleBeats = 50 * time.Millisecond, 6
	for idle := 0; idle < idleBeats; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(beat):
		}
		idle++
		if p.working.Load() > 0 {
			idle = 0
		}
	}
	return nil
}

// shellTimes matches each figure in "0m0.120000s 0m0.004000s".
var shellTimes = regexp.MustCompile(`(\d+)m ?([\d.]+)s`)

// measureSlowdown compares the time that a busy loop takes with the processor time that it gets.
func (b *Build) measureSlowdown(ctx context.Context) (float64, error) {
	const loop = `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; times`
	result, err := b.Workspace.Sandbox().Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", loop}, Timeout: time.Minute})
	if err != nil {
		return 0, fmt.Errorf("measuring the machine's load: %w", err)
	}
	var busy float64
	for _, match := range shellTimes.FindAllSubmatch(result.Stdout, -1) {
		seconds, _ := strconv.ParseFloat(string(match[2]), 64)
		busy += seconds
	}
	return result.Duration.Seconds() / max(busy, 0.05), nil
}

// watchForPause returns a function that ends the watch, and says whether this process stood still
// meanwhile. It reads the wall clock, since the monotonic one stops while a machine sleeps.
func watchForPause() func() bool {
	const beat, pause = 250 * time.Millisecond, 2 * time.Second
	stop, paused := make(chan struct{}), make(chan bool)
	last := time.Now().Round(0)
	go func() {
		ticker := time.NewTicker(beat)
		defer ticker.Stop()
		seen := false
		for stopped := false; !stopped; {
			select {
			case <-ticker.C:
			case <-stop:
				stopped = true
			}
			now := time.Now().Round(0)
			seen = seen || now.Sub(last) > pause
			last = now
		}
		paused <- seen
	}()
	return func() bool {
		close(stop)
		return <-paused
	}
}

// Allowance is the time for a patched run whose like took so long without the patch. It spares the
// wait for the default limit when a patch loops; a target that sets a limit gets that.
func Allowance(lab *target.Lab, usual time.Duration) time.Duration {
	return cmp.Or(lab.Config.Limits.Time, min(max(time.Minute, 30*usual), sandbox.DefaultLimits.Time))
}
