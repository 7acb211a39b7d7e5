package vary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	// lifetime only bounds a worker whose sandbox was forgotten.
	lifetime = 2 * time.Hour
	// startTimeout is how long the framework may take to load the test files.
	startTimeout = 3 * time.Minute
)

// worker is the framework's process, which outlives batches: see worker.sh.
type worker struct {
	box      sandbox.Sandbox
	requests int
	// alive ends when worker.sh does.
	alive context.Context
}

// exec runs a command of our own, which must succeed.
func (w *worker) exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := w.bare().Exec(ctx, command)
	if err == nil && (result.ExitCode != 0 || result.Exceeded != "") {
		err = fmt.Errorf("%s %s", command.Args[0], stage.Describe(result))
	}
	return result, err
}

// bare gives the sandbox without the target's services, which only the framework's process needs.
func (w *worker) bare() sandbox.Sandbox {
	if served, ok := w.box.(example.Served); ok {
		return served.Bare()
	}
	return w.box
}

// start leaves worker.sh running until the sandbox is destroyed.
func (w *worker) start(ctx context.Context, framework sandbox.Command) error {
	if _, err := w.exec(ctx, sandbox.Command{Args: []string{"mkfifo", "requests", "answers"}, Dir: scriptDir}); err != nil {
		return err
	}
	framework.Args = slices.Concat([]string{"sh", scriptDir + "/worker.sh"}, framework.Args)
	framework.Timeout = lifetime
	alive, ended := context.WithCancelCause(ctx)
	w.alive = alive
	go func() {
		result, err := w.box.Exec(ctx, framework)
		if err == nil {
			err = errors.New("the tests' process " + stage.Describe(result))
		}
		ended(err)
	}()
	return nil
}

// whileAlive stops waiting for a worker that has ended, and says why it did.
func (w *worker) whileAlive(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.alive, cancel)()
	err := do(ctx)
	if err != nil && w.alive.Err() != nil {
		return context.Cause(w.alive)
	}
	return err
}

func (w *worker) nextRequest(fresh bool) []string {
	w.requests++
	return []string{"sh", scriptDir + "/ask.sh", fmt.Sprintf("%08d", w.requests), strconv.FormatBool(fresh)}
}

// list has the driver load the test files, and say what tests they declare.
func (w *worker) list(ctx context.Context, listed any) error {
	return w.whileAlive(ctx, func(ctx context.Context) error {
		const answer = scriptDir + "/tests.json"
		result, err := w.exec(ctx, sandbox.Command{
			Args: append([]string{"sh", "-c", `"$@"; cat ` + answer + ` 2>/dev/null || true`, "sh"}, w.nextRequest(false)...),
			Env:  []string{example.RecordVariable + "=" + answer}, Timeout: startTimeout,
		})
		if err == nil && json.Unmarshal(result.Stdout, listed) != nil {
			err = errors.New(text.Line(strings.TrimSpace(string(result.Stderr[max(len(result.Stderr)-2000, 0):])), 2000))
		}
		return err
	})
}

// Run implements example.Program. The driver itself loads the code afresh, in far less time than a new process takes.
func (w *worker) Run(ctx context.Context, batch example.Batch) (runs []example.Run, err error) {
	if len(batch.Trials) == 0 {
		return nil, nil
	}
	fresh := batch.Fresh
	batch.Fresh = false
	command := func([]example.Trial) sandbox.Command { return sandbox.Command{Args: w.nextRequest(fresh)} }
	process := example.Process{Box: w.bare(), Command: command, Death: readDeath}
	err = w.whileAlive(ctx, func(ctx context.Context) error {
		runs, err = process.Run(ctx, batch)
		return err
	})
	return runs, err
}

// exitStatus matches the line that worker.sh adds to the log, "ended with status 139", or the like for one of Vitest's workers.
var exitStatus = regexp.MustCompile(`(?m)^(?:a worker )?ended with status (\d+)$`)

// faults names the signals by which a process dies of an accident, under the statuses that a shell gives them.
var faults = map[string]string{"132": "illegal instruction", "133": "trap", "134": "aborted", "135": "bus error", "136": "arithmetic fault", "139": "segmentation fault"}

// readDeath reads the end of the framework's log. Any end but a fault may be on purpose.
func readDeath(log string) (outcome example.Outcome, result, where string) {
	switch status := exitStatus.FindStringSubmatch(log); {
	case status == nil:
		return example.Unfinished, "", ""
	case strings.Contains(log, "JavaScript heap out of memory"):
		return example.Exhausted, "", ""
	case faults[status[1]] != "":
		return example.Crashed, "fatal: " + faults[status[1]], ""
	}
	return example.Errored, "ends the process", ""
}
