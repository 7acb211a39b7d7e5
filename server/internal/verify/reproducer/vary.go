package reproducer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// roundTrials keeps a search to about 150 variations, since each costs a process or a connection.
const roundTrials = 40

// outside varies a command or a request. It sees the program only from outside, in any language.
type outside struct {
	*Built
	subject example.Subject
	// tests holds the inputs of each thing that can be run, by its position.
	tests [][]example.Input
}

// Instrument builds a command or HTTP reproducer so that its input can be varied.
func (b *Bug) Instrument(ctx context.Context, in *measure.Build, subject example.Subject) (example.Program, error) {
	built, err := b.build(ctx, in, subject.Files)
	if err != nil {
		return nil, err
	}
	if built.fault != "" {
		return nil, errors.New(built.fault)
	}
	o := &outside{Built: built, subject: subject}
	if b.GetHttp() == nil {
		o.tests = [][]example.Input{o.commandInputs()}
		return o, nil
	}
	for _, request := range o.requests() {
		o.tests = append(o.tests, requestInputs(request))
	}
	return o, nil
}

var testNames = []string{"the reproducer", "the benign request"}

// statuses bounds HTTP statuses and exit statuses. A status stands for the path that a run took.
const statuses = 600

func (o *outside) Outline() example.Outline {
	outline := example.Outline{
		Blocks: slices.Repeat([]example.Block{{Changed: true}}, statuses),
		Gaps:   []example.Gap{{Where: "which lines ran", Reason: "a command or a service is seen only from outside"}},
	}
	for i := range o.tests {
		outline.Tests = append(outline.Tests, example.Test{ID: testNames[i], Name: testNames[i], Reproducer: i == 0, RoundTrials: roundTrials})
	}
	return outline
}

func (o *outside) Run(ctx context.Context, batch example.Batch) ([]example.Run, error) {
	runs := make([]example.Run, len(batch.Trials))
	for done := 0; done < len(runs) && time.Now().Before(batch.Deadline); {
		left := batch.Trials[done:]
		if batch.Fresh {
			left = left[:1]
		}
		run := o.command
		if o.bug.GetHttp() != nil {
			run = o.exchange
		}
		started := time.Now()
		calls, err := run(ctx, left, batch.Deadline)
		if err != nil || len(calls) == 0 {
			return runs, err
		}
		for _, call := range calls {
			trial := batch.Trials[done]
			call.Site, call.Callee = trial.Test, example.Product
			runs[done] = example.Run{Ran: true, Calls: []example.Call{call}, Duration: time.Since(started) / time.Duration(len(calls))}
			if len(trial.Changes) == 0 {
				runs[done].Inputs = o.tests[slices.Index(testNames, trial.Test)]
			}
			done++
		}
	}
	return runs, nil
}

func textInput(site, text string) example.Input {
	return example.Input{Site: site, Slot: site, Value: example.Text(text)}
}

// varied gives what a trial has for a site, or else what was there.
func varied(trial example.Trial, site, was string) (text string, changed bool) {
	for _, change := range trial.Changes {
		if change.Site == site {
			return change.To.Raw(), true
		}
	}
	return was, false
}

// crashOf recognises a crash that nobody wrote.
func crashOf(output string) (call example.Call, crashed bool) {
	crash, crashed := findCrash(output)
	if own, _ := readCrash(output); own.Deliberate {
		crashed = false
	}
	return example.Call{Outcome: example.Crashed, Result: crash.identity, Where: fmt.Sprint(crash.site, ":0")}, crashed
}
