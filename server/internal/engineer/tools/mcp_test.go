package tools_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func connect(d caller) func(name string, arguments any) (*mcp.CallToolResult, error) {
	server := httptest.NewServer(tools.Server{Tools: tools.For(prompt.Patch), Call: d.Call}.Handler())
	d.t.Cleanup(server.Close)
	agent, err := client.NewStreamableHttpClient(server.URL)
	if err == nil {
		_, err = agent.Initialize(d.t.Context(), mcp.InitializeRequest{})
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return func(name string, arguments any) (*mcp.CallToolResult, error) {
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
// all overhead, the sandbox's own included. A pair shows what a command costs the call beside it.
func BenchmarkToolCall(b *testing.B) {
	exec, read := shell(":"), use("sandbox_read_file", "path", "price.go")
	edit := use("sandbox_edit_file", "path", "price.go", "old_text", "// Total", "new_text", "// Total.")
	for _, files := range []int{2_000, 20_000} {
		call := connect(open(b, prompt.Patch, engineertest.FailingShop+targettest.Padding(files)))
		timed := func(name string, steps ...engineertest.Answer) {
			once := func(b *testing.B) {
				for _, step := range steps {
					if result, err := call(step.Calls[0].Name, json.RawMessage(step.Calls[0].Arguments)); err != nil || result.IsError {
						b.Fatalf("%v, %v", result, err)
					}
				}
			}
			b.Run(fmt.Sprintf("%d-files/%s", files, name), func(b *testing.B) {
				once(b) // The first command opens the sandbox.
				for b.Loop() {
					once(b)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
			})
		}
		timed("read", read)
		timed("edit", edit)
		timed("list", use("sandbox_list_files"))
		timed("search", use("sandbox_search", "pattern", `func \w+Discount`))
		timed("exec", exec)
		timed("exec+read", exec, read)
		timed("edit+exec", edit, exec)
	}
}
