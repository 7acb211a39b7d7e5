package model_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/model/openai"
	"github.com/patchlane/patchlane/server/internal/engineer/model/responses"
)

var hello = chat.Request{System: "Be brief.", Task: "Hello.", MaxTokens: 64000}

func TestVendorVariablesAreIgnored(t *testing.T) {
	decoy, chosen := engineertest.NewModel(t, steps(answer{Text: "decoy"})), engineertest.NewModel(t, steps(answer{Text: "chosen"}))
	for _, name := range strings.Fields("OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE") {
		t.Setenv(name, "from-the-environment")
	}
	for _, vendor := range []string{"OPENAI", "ANTHROPIC"} {
		t.Setenv(vendor+"_BASE_URL", decoy.URL)
		t.Setenv(vendor+"_CUSTOM_HEADERS", "X-Extra: from-the-environment")
	}
	for name, connect := range protocols {
		if reply, err := connect(chosen.URL, "").Send(t.Context(), hello); err != nil || reply.Text != "chosen" {
			t.Fatalf("%s: %v, %v", name, reply, err)
		}
	}
	for _, r := range chosen.Requests() {
		if strings.Contains(fmt.Sprint(r.Header), "from-the-environment") || r.Header.Get("Authorization")+r.Header.Get("X-Api-Key") != "" {
			t.Errorf("the request carried %v", r.Header)
		}
	}
}

func TestTheNewerNameForMaxTokensIsLearnt(t *testing.T) {
	server := engineertest.NewModel(t, func(r request) answer {
		if strings.Contains(r.Body, `"max_tokens"`) {
			return answer{Status: 400, Text: "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}
		}
		return answer{Text: "Hello."}
	})
	client := protocols["openai"](server.URL, key)
	for range 2 {
		if _, err := client.Send(t.Context(), hello); err != nil {
			t.Fatal(err)
		}
	}
	if requests := server.Requests(); len(requests) != 3 || !strings.Contains(requests[2].Body, `"max_completion_tokens":64000`) {
		t.Errorf("%+v", requests)
	}
}

// The scripted model refuses reasoning that was changed or moved, so what is left is to see it come.
func TestReasoningGoesBackUnchanged(t *testing.T) {
	two := answer{Text: "First <look> & then fix.", Calls: append(use("sandbox_git_diff").Calls, fix.Calls...)}
	eachProtocol(t, model.Config{}, steps(answer{Text: "Thinking aloud."}, two, submit), func(t *testing.T, s fixture) {
		fixes(t, s)
		if last := s.server.Requests()[2]; last.Thoughts != 2 {
			t.Errorf("%d thoughts came back in %s", last.Thoughts, last.Body)
		}
	})
}

func TestAGatewaysReasoningOutlastsAShortenedPrefixUnlessItIsClaudes(t *testing.T) {
	for fields, kept := range map[string]bool{
		`"reasoning_content":"THOUGHT"`:                                           true,
		`"reasoning_details":[{"format":"google-gemini-v1","data":"THOUGHT"}]`:    true,
		`"reasoning_details":[{"format":"anthropic-claude-v1","text":"THOUGHT"}]`: false,
		`"thinking_blocks":[{"thinking":"THOUGHT"}]`:                              false,
	} {
		server := engineertest.NewModel(t, steps(answer{Status: 200, Text: `{"choices":[{"message":{"content":"Hi.",` + fields + `}}]}`}))
		client, conversation := protocols["openai"](server.URL, key), hello
		for _, changed := range []bool{false, true, false} {
			reply, err := client.Send(t.Context(), conversation)
			if err != nil {
				t.Fatal(err)
			}
			reply.PrefixChanged = changed
			conversation.Turns = []chat.Turn{reply.Turn}
		}
		if sent := server.Requests(); !strings.Contains(sent[1].Body, fields) || strings.Contains(sent[2].Body, fields) != kept {
			t.Errorf("it sent %s, and after a change %s", sent[1].Body, sent[2].Body)
		}
	}
}

func TestAModelThatDoesNotReasonIsNotAskedForItsReasoningAgain(t *testing.T) {
	server := engineertest.NewModel(t, func(r request) answer {
		if strings.Contains(r.Body, "encrypted_content") {
			return answer{Status: 400, Text: "Encrypted content is not supported with this model."}
		}
		return answer{Text: "Hello.", NoReasoning: true}
	})
	client := protocols["responses"](server.URL, key)
	for range 2 {
		if _, err := client.Send(t.Context(), chat.Request{Task: "Hello.", MaxTokens: 1}); err != nil {
			t.Fatal(err)
		}
	}
	if requests := server.Requests(); len(requests) != 3 {
		t.Errorf("%+v", requests)
	}
}

func TestAModelThatRefusesToolsOverChatCompletionsNamesTheSetting(t *testing.T) {
	server := engineertest.NewModel(t, steps(use("report_ready", "ready", true), answer{Text: "OK"}))
	endpoint := chat.Endpoint{URL: server.URL + "/v1", Model: engineertest.ResponsesOnly}
	if err := model.New(model.Config{Client: openai.New(endpoint)}).Check(t.Context()); !errors.Is(err, model.ErrNeedsResponses) {
		t.Errorf("over Chat Completions: %v", err)
	}
	if err := model.New(model.Config{Client: responses.New(endpoint)}).Check(t.Context()); err != nil {
		t.Errorf("over Responses: %v", err)
	}
}
