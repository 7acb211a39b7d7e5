//go:build long

package model_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
)

// startLlama serves the model on loopback, and returns once it is loaded.
func startLlama(t *testing.T) *url.URL {
	program, weights := needs.Program(t, "llama-server"), os.Getenv("PATCHLANE_TEST_GGUF")
	if weights == "" {
		needs.Skip(t, "PATCHLANE_TEST_GGUF must name the GGUF file of a small ChatML model")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().(*net.TCPAddr)
	_ = free.Close()
	server := exec.CommandContext(t.Context(), program, "--model", weights, "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port),
		"--threads", "1", "--parallel", "1", "--ctx-size", "512", "--temp", "0", "--offline", "--jinja", "--chat-template-file", "testdata/tools.jinja")
	var output bytes.Buffer
	server.Env, server.Stderr = []string{"OMP_NUM_THREADS=1", "HOME=" + t.TempDir()}, &output
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Wait(); close(ended) }()
	t.Cleanup(func() { t.Log(<-ended) })
	base := &url.URL{Scheme: "http", Host: address.String()}
	for {
		if health, err := http.Get(base.String() + "/health"); err == nil && health.Body.Close() == nil && health.StatusCode == http.StatusOK {
			return base
		}
		select {
		case err := <-ended:
			t.Fatalf("llama-server ended with %v:\n%s", err, &output)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// insisting passes requests on, and makes the first reply of each conversation a tool call, which a
// model this small would not choose. The server's own grammar and parser then produce it. With no
// tools, the model talks until it is cut short.
func insisting(t *testing.T, server *url.URL) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		body, _ := io.ReadAll(r.In.Body)
		var request map[string]any
		if err := json.Unmarshal(body, &request); err != nil {
			t.Error(err)
			return
		}
		switch {
		case request["tools"] == nil:
			request["ignore_eos"] = true
		case bytes.Contains(body, []byte("Noted.")):
		case strings.HasSuffix(r.In.URL.Path, "/messages"):
			request["tool_choice"] = map[string]string{"type": "any"}
		default:
			request["tool_choice"] = "required"
		}
		body, _ = json.Marshal(request)
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestEachProtocolAgainstLlamaCpp(t *testing.T) {
	server := insisting(t, startLlama(t))
	for name, connect := range protocols {
		t.Run(name, func(t *testing.T) {
			client := connect(server, "")
			engineer := model.New(model.Config{Client: client, MaxOutputTokens: 48})
			if err := engineer.Check(t.Context()); err != nil {
				t.Errorf("a tool call and its result: %v", err)
			}

			repairedTurns := []chat.Turn{
				{Text: "(no reply)", Remark: "Go on."},
				{Text: "Looking.", Calls: []chat.Call{{ID: "call_0_0", Name: "unnamed", Arguments: "{}", Result: "No such tool.", Failed: true}}, Remark: "Now tell the long story."},
			}
			reply, err := client.Send(t.Context(), chat.Request{System: "Be wordy.", Task: "Tell a long story.", Turns: repairedTurns, MaxTokens: 2})
			if err != nil || reply.Stop != chat.CutShort || reply.Usage.Output == 0 || reply.Usage.Input+reply.Usage.CacheRead == 0 {
				t.Errorf("after repaired turns: %+v, %v", reply, err)
			}

			task, _ := engineertest.Task(t, engineertest.FailingShop)
			if _, err := engineer.Propose(t.Context(), task); err == nil || !strings.Contains(err.Error(), "context is too small") {
				t.Errorf("with a task past its context: %v", err)
			}
		})
	}
}
