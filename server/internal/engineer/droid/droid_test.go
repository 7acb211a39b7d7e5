package droid_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/droid"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

type answer = engineertest.Answer

const key = "key-made-up-for-this-test"

var use, steps = engineertest.Use, engineertest.Steps

type outcome struct {
	proposal *engineer.Proposal
	err      error
	gaveUp   bool
	model    *engineertest.Model
	log      *engineertest.Log
}

func propose(ctx context.Context, t *testing.T, config droid.Config, script engineertest.Script, description ...string) outcome {
	task, log := engineertest.Task(t, engineertest.FailingShop)
	task.Description = strings.Join(description, "\n")
	o := outcome{model: engineertest.NewModel(t, engineertest.ForDroid(script)), log: log}
	config.Endpoint = chat.Endpoint{Protocol: cmp.Or(config.Endpoint.Protocol, chat.Completions), URL: o.model.URL + "/v1", Model: "scripted", Key: key}
	if config.Endpoint.Protocol == chat.Messages {
		config.Endpoint.URL = o.model.URL
	}
	if config.Program == "" {
		config.Program = engineertest.Droid(t)
	}
	o.proposal, o.err = droid.New(config).Propose(ctx, task)
	_, o.gaveUp = errors.AsType[*engineer.GaveUp](o.err)
	if strings.Contains(fmt.Sprint(o.err, log), key) {
		t.Errorf("the key is in %v or %v", o.err, log)
	}
	return o
}

func TestTheRealDroid(t *testing.T) {
	t.Parallel()
	engineertest.Droid(t)
	if !engineertest.Offline(t) {
		return
	}
	run := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}

	run("its own tools are blocked and shown", func(t *testing.T) {
		canary, planted := filepath.Join(t.TempDir(), "canary"), filepath.Join(t.TempDir(), "planted")
		if err := os.WriteFile(canary, []byte("CANARY"), 0o600); err != nil {
			t.Fatal(err)
		}
		o := propose(t.Context(), t, droid.Config{}, steps(
			use("Read", "file_path", canary), use("Execute", "command", "touch "+planted), engineertest.Fix(), engineertest.Submit(), answer{Text: "Done."}),
			"See @"+canary, "!touch "+planted) // An interactive Droid gives these a meaning.
		if o.err != nil || o.proposal.Report.GetRisk() != "low" {
			t.Fatal(o.err, o.log)
		}
		if _, err := os.Stat(planted); err == nil || strings.Contains(o.model.Heard(), "CANARY") {
			t.Error("a host tool ran")
		}
		total := o.log.Total()
		if total.GetBlockedToolCalls() != 2 || total.GetToolCalls() != 4 || total.GetTurns() < 5 || total.GetInputTokens() < 5000 || !total.GetCostUnknown() {
			t.Errorf("the spend is %v", total)
		}
		if !strings.Contains(o.log.String(), "Blocked: Read") {
			t.Error(o.log)
		}
	})
	run("it is asked once more for a report, on Anthropic's protocol", func(t *testing.T) {
		o := propose(t.Context(), t, droid.Config{Endpoint: chat.Endpoint{Protocol: chat.Messages}}, steps(
			engineertest.Fix(), answer{Text: `{"root_cause": 1}`}, answer{Text: "```json\n" + engineertest.Submit().Calls[0].Arguments + "\n```"}))
		if o.err != nil || o.proposal.Report.GetSummary() != "Subtract it." || !strings.Contains(o.model.Heard(), "report that parses") {
			t.Fatal(o.err, o.log)
		}
	})
	run("and only once", func(t *testing.T) {
		if o := propose(t.Context(), t, droid.Config{}, steps(answer{Text: "I fixed it."})); !o.gaveUp || o.log.Total().GetTurns() != 3 {
			t.Fatal(o.err, o.log.Total())
		}
	})
	run("it speaks the Responses protocol", func(t *testing.T) {
		o := propose(t.Context(), t, droid.Config{Endpoint: chat.Endpoint{Protocol: chat.Responses}}, steps(engineertest.Fix(), engineertest.Submit(), answer{Text: "Done."}))
		if o.err != nil || !strings.Contains(o.model.Heard(), "function_call_output") || o.log.Total().GetInputTokens() == 0 {
			t.Fatal(o.err, o.log)
		}
	})
	run("a ceiling stops it", func(t *testing.T) {
		o := propose(t.Context(), t, droid.Config{Ceilings: budget.Ceilings{Turns: 4}}, func(r engineertest.Request) answer {
			return use("sandbox_search", "pattern", fmt.Sprint(r.Turn))
		})
		if !o.gaveUp || !strings.Contains(o.err.Error(), "4 turns") || len(o.log.Calls()) != 3 {
			t.Fatal(o.err, o.log.Total())
		}
	})
	run("a failed turn is a harness fault", func(t *testing.T) {
		if o := propose(t.Context(), t, droid.Config{}, steps(answer{Status: 401, Text: "wrong key " + key})); o.err == nil || o.gaveUp {
			t.Fatal(o.err)
		}
	})
	run("cancel stops it", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		o := propose(ctx, t, droid.Config{}, func(engineertest.Request) answer { cancel(); return answer{Hang: true} })
		if !errors.Is(o.err, context.Canceled) {
			t.Fatal(o.err)
		}
	})
}

// impostor is a Droid that ignores its allow-list, and writes down how it was started.
const impostor = `#!/bin/sh
{ /usr/bin/env; /bin/ls -A | /usr/bin/wc -l; /bin/cat "$HOME/.factory/settings.json"; } > "$0.seen"
read -r line; echo '{"type":"response","id":"1","result":{}}'
read -r line; echo '{"type":"response","id":"2","result":{"tools":[{"llmId":"Execute","currentlyAllowed":true}]}}'
read -r line; echo "$line" > "$0.prompt"
`

func TestItRefusesAHostToolAndInheritsNothing(t *testing.T) {
	program, scratch := filepath.Join(t.TempDir(), "droid"), t.TempDir()
	if err := os.WriteFile(program, []byte(impostor), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("FACTORY_API_KEY", "inherited")
	t.Setenv("TMPDIR", scratch)
	o := propose(t.Context(), t, droid.Config{Program: program}, nil)
	if o.err == nil || o.gaveUp || !strings.Contains(o.err.Error(), `"Execute" is enabled`) {
		t.Errorf("it ended with %v", o.err)
	}
	seen, _ := os.ReadFile(program + ".seen")
	if text := string(seen); strings.Contains(text, "inherited") || !strings.Contains(text, "HOME="+scratch) || !strings.Contains(text, `0`+"\n"+`{"cloudSessionSync":false`) {
		t.Errorf("it started with %s", seen)
	}
	prompt, _ := os.ReadFile(program + ".prompt")
	if left, _ := filepath.Glob(filepath.Join(scratch, "patchlane-droid-*")); len(left) > 0 || len(prompt) > 0 {
		t.Errorf("it left %v and was sent %q", left, prompt)
	}

	if err := os.Mkdir(filepath.Join(scratch, ".factory"), 0o700); err != nil {
		t.Fatal(err)
	}
	if o := propose(t.Context(), t, droid.Config{Program: program}, nil); o.err == nil || !strings.Contains(o.err.Error(), "would obey") {
		t.Errorf("below a .factory folder it ended with %v", o.err)
	}
}
