package tools_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

func connect(d desk) func(name string, arguments map[string]any) (*mcp.CallToolResult, error) {
	server := httptest.NewServer(tools.Handler(tools.For(prompt.Patch), "", d.Call))
	d.t.Cleanup(server.Close)
	agent, err := client.NewStreamableHttpClient(server.URL)
	if err == nil {
		_, err = agent.Initialize(d.t.Context(), mcp.InitializeRequest{})
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return func(name string, arguments map[string]any) (*mcp.CallToolResult, error) {
		return agent.CallTool(d.t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: arguments}})
	}
}

func TestEveryCallOverMCPIsOnTheTimeline(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop)
	call := connect(d)
	if result, err := call("sandbox_list_files", nil); err != nil || result.IsError {
		t.Errorf("%v, %v", result, err)
	}
	if result, err := call("sandbox_read_file", map[string]any{"path": 7}); err != nil || !result.IsError {
		t.Errorf("%v, %v", result, err)
	}
	if _, err := call("read_held_out_tests", nil); err == nil {
		t.Error("an unknown tool answered")
	}
	if calls := d.log.Calls(); len(calls) != 3 || calls[0].GetFailed() || !calls[1].GetFailed() || !calls[2].GetBlocked() {
		t.Errorf("the timeline has %v", calls)
	}
}

// BenchmarkToolCall times whole calls over MCP. The command does nothing, so what is measured is
// all overhead, the sandbox's own included.
func BenchmarkToolCall(b *testing.B) {
	call := connect(open(b, prompt.Patch, engineertest.FailingShop))
	for name, arguments := range map[string]map[string]any{"sandbox_exec": {"command": ":"}, "sandbox_read_file": {"path": "price.go"}} {
		b.Run(name, func(b *testing.B) {
			once := func() {
				if result, err := call(name, arguments); err != nil || result.IsError {
					b.Fatalf("%v, %v", result, err)
				}
			}
			once() // The first call opens the sandbox.
			for b.Loop() {
				once()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(time.Millisecond), "ms/call")
		})
	}
}
