package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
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

func TestReasoningGoesBackUnchanged(t *testing.T) {
	for name, reply := range map[string]string{
		"openai": `{"choices":[{"message":{"reasoning_content":"THOUGHT","tool_calls":[
			{"id":"1","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":{"signature":"SIGNED"}}]}}]}`,
		"anthropic": `{"content":[{"type":"thinking","thinking":"THOUGHT","signature":"SIGNED"},{"type":"tool_use","id":"1","name":"f","input":{}}]}`,
	} {
		bodies := make(chan string, 2)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- string(body)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, reply)
		}))
		defer server.Close()
		client, conversation := protocols[name](server.URL, key), hello
		for range 2 {
			got, err := client.Send(t.Context(), conversation)
			if err != nil {
				t.Fatal(err)
			}
			conversation.Turns = []chat.Turn{got.Turn}
		}
		<-bodies
		if second := <-bodies; !strings.Contains(second, `"THOUGHT"`) || !strings.Contains(second, `"SIGNED"`) {
			t.Errorf("%s sent %s", name, second)
		}
	}
}
