package verify

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
)

// maxSlowdown bounds how far load can stretch a time limit.
const maxSlowdown = 10

// patiently runs work, which reports whether it ran out of time. A slow run is not a hang: if the
// machine is then found to be loaded, the work gets one more try, with the time that it would have
// had on an idle one.
func (s *station) patiently(ctx context.Context, timeout time.Duration, work func(time.Duration) (bool, error)) error {
	s.running.Lock()
	defer s.running.Unlock()
	timeout = cmp.Or(timeout, s.lab.Config.Limits.Time, sandbox.DefaultLimits.Time)
	stretched := func() time.Duration { return time.Duration(float64(timeout) * s.slowdown).Round(time.Millisecond) }
	if late, err := work(stretched()); err != nil || !late {
		return err
	}
	slowdown, err := s.measureSlowdown(ctx)
	if slowdown = min(slowdown, maxSlowdown); err != nil || slowdown < 2*s.slowdown {
		return err
	}
	s.slowdown = slowdown
	_, err = work(stretched())
	return err
}

var shellTimes = regexp.MustCompile(`(\d+)m ?([\d.]+)s`)

// measureSlowdown compares the time that a busy loop takes with the processor time that it gets.
func (s *station) measureSlowdown(ctx context.Context) (float64, error) {
	const loop = `i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; times`
	result, err := s.workspace.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", loop}, Timeout: time.Minute})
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

// allowance is the time for a patched run whose like took so long without the patch. It spares the
// wait for the default limit when a patch loops; a target that sets a limit gets that.
func allowance(lab *target.Lab, usual time.Duration) time.Duration {
	return cmp.Or(lab.Config.Limits.Time, min(max(time.Minute, 30*usual), sandbox.DefaultLimits.Time))
}

func longest(commands []language.Command) time.Duration {
	var most time.Duration
	for _, command := range commands {
		most = max(most, command.Result.Duration)
	}
	return most
}
