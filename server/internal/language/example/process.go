package example

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// The environment of instrumented code.
const (
	// TrialsVariable names a file that holds a JSON array of Trial.
	TrialsVariable = "PATCHLANE_TRIALS"
	// RecordVariable names the file to which each Record is appended. The first writer creates it.
	RecordVariable = "PATCHLANE_RECORD"
	// MemoryVariable holds Batch.MemoryBytes.
	MemoryVariable = "PATCHLANE_MEMORY"
)

const (
	trialsFile = sandbox.ScratchDir + "/examples.trials"
	recordFile = sandbox.ScratchDir + "/examples.record"
	errorsFile = sandbox.ScratchDir + "/examples.errors"

	// Tests print what they like, so only the end of standard error comes back.
	launch = `cat >` + trialsFile + `; "$@" </dev/null >/dev/null 2>` + errorsFile + `; ` + collect
	// mostRecorded is a number of bytes below a sandbox's limit on output.
	mostRecorded = "48000000"
	// collect leaves no records to be taken for the next run's.
	collect = `head -c ` + mostRecorded + ` ` + recordFile + `; rm -f ` + recordFile + `; tail -c 64000 ` + errorsFile + ` >&2`
)

// Process runs trials through a command that reads TrialsVariable and writes RecordVariable.
type Process struct {
	Box sandbox.Sandbox
	// Command gives the command for these trials. Its Stdin and Timeout are not used.
	Command func(trials []Trial) sandbox.Command
	// Death reads the end of the standard error of a process that died during a call. It may be nil.
	// Where it is, or where it returns Unfinished, the call is not compared.
	Death func(stderr string) (outcome Outcome, result, where string)
}

// Run implements Program.Run. When a trial ends the process, it starts another for the rest, less
// those that vary the same input, since each would probably cost as much. It fails only if the
// command starts no trial at all.
func (p Process) Run(ctx context.Context, batch Batch) ([]Run, error) {
	runs := make([]Run, len(batch.Trials))
	left := make([]int, len(runs))
	for i := range left {
		left[i] = i
	}
	for len(left) > 0 && time.Now().Before(batch.Deadline) {
		given := left
		if batch.Fresh {
			given = left[:1]
		}
		var trials []Trial
		for _, index := range given {
			trials = append(trials, batch.Trials[index])
		}
		recorded, err := p.start(ctx, trials, batch)
		if err != nil {
			return nil, err
		}
		if recorded.started == 0 {
			break
		}
		for i, run := range recorded.runs {
			runs[given[i]] = run
		}
		left = left[recorded.started:]
		if last := trials[recorded.started-1]; !batch.Fresh {
			left = slices.DeleteFunc(left, func(index int) bool { return sameInput(batch.Trials[index], last) })
		}
	}
	return runs, nil
}

func sameInput(a, b Trial) bool {
	return a.Test == b.Test && slices.EqualFunc(a.Changes, b.Changes, func(a, b Change) bool { return a.Site == b.Site && a.Nth == b.Nth })
}

func (p Process) start(ctx context.Context, trials []Trial, batch Batch) (*recording, error) {
	command := p.Command(trials)
	command.Args = append([]string{"sh", "-c", launch, "sh"}, command.Args...)
	command.Env = slices.Concat(command.Env, []string{
		TrialsVariable + "=" + trialsFile, RecordVariable + "=" + recordFile, fmt.Sprint(MemoryVariable, "=", batch.MemoryBytes),
	})
	command.Timeout = max(time.Until(batch.Deadline), time.Millisecond)
	var err error
	if command.Stdin, err = json.Marshal(trials); err != nil {
		return nil, err
	}
	result, err := p.Box.Exec(ctx, command)
	stopped := result.Exceeded != ""
	if err == nil && stopped {
		result, err = p.Box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", collect}})
	}
	if err != nil {
		return nil, err
	}
	recorded := readRecords(result.Stdout, len(trials))
	switch {
	case recorded.started == 0 && !stopped:
		return nil, fmt.Errorf("the instrumented tests did not start: %s", text.Line(text.Clip(result.Stderr, 300), 400))
	case recorded.current != nil && (stopped || strconv.Itoa(len(result.Stdout)) == mostRecorded):
		*recorded.current = Run{}
	case recorded.current != nil && p.Death != nil:
		recorded.end(p.Death(string(result.Stderr)))
	}
	return recorded, nil
}
