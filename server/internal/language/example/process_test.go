package example_test

import (
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
)

func process(t *testing.T, script string) example.Process {
	box, err := bwraptest.Provider(t).Create(t.Context(), sandbox.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Destroy(t.Context()) })
	return example.Process{
		Box: box,
		Command: func(trials []example.Trial) sandbox.Command {
			args := []string{"sh", "-c", `exec >>"$PATCHLANE_RECORD"; ` + script, "sh"}
			for _, trial := range trials {
				args = append(args, trial.Test)
			}
			return sandbox.Command{Args: args}
		},
		Death: func(stderr string) (example.Outcome, string, string) {
			return example.Crashed, strings.TrimSpace(stderr), ""
		},
	}
}

func TestATrialThatEndsItsProcessCostsTheOthersNothing(t *testing.T) {
	runs, err := process(t, `n=0; for test; do
		echo "{\"start\": $n}"; n=$((n+1))
		echo 'not JSON'
		echo '{"call": {"text": "outer()"}}'
		echo '{"failed": true}'
		echo '{"call": {"text": "inner()"}}'
		[ $test != dies ] || { echo overflow >&2; exit 2; }
		echo '{"return": {"call": 1, "outcome": "returned", "result": "7"}}'
		echo '{"end": {"outcome": "hung"}}'
	done`).Run(t.Context(), example.Batch{
		Trials:   []example.Trial{{Test: "first"}, {Test: "dies"}, {Test: "last"}},
		Deadline: time.Now().Add(time.Hour),
	})
	if err != nil {
		t.Fatal(err)
	}
	if died := runs[1].Calls[1]; died.Outcome != example.Crashed || died.Result != "overflow" {
		t.Errorf("the call that ended the process: %+v", died)
	}
	outer, inner := runs[2].Calls[0], runs[2].Calls[1]
	if outer.Outcome != example.Hung || outer.AfterFailure || inner.Result != "7" || inner.Depth != 1 || !inner.AfterFailure {
		t.Errorf("the trial after it: %+v", runs[2])
	}
}

func TestACommandThatStartsNoTrialSaysWhy(t *testing.T) {
	batch := example.Batch{Trials: []example.Trial{{Test: "any"}}, Deadline: time.Now().Add(time.Hour)}
	if _, err := process(t, `echo no such module >&2`).Run(t.Context(), batch); err == nil || !strings.Contains(err.Error(), "no such module") {
		t.Errorf("got %v", err)
	}
}
