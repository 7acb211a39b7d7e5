package engineertest

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

// Client is the official MCP TypeScript client, in a process of its own.
type Client struct {
	// Tools names the server's tools, as last listed.
	Tools []string
	// Progress counts the last call's reports of progress.
	Progress int
	t        testing.TB
	calls    io.Writer
	results  *json.Decoder
}

// Connect starts a client, and returns once it has listed the server's tools.
func Connect(t testing.TB, url, token string) *Client {
	t.Helper()
	Installed(t, "node_modules/@modelcontextprotocol/sdk")
	node := exec.CommandContext(t.Context(), needs.Program(t, "node"), Installed(t, "mcp-client.js"), url)
	node.Env, node.Stderr = []string{"TOKEN=" + token}, os.Stderr
	calls, _ := node.StdinPipe()
	results, _ := node.StdoutPipe()
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	c := &Client{t: t, calls: calls, results: json.NewDecoder(results)}
	c.Receive()
	return c
}

// Send makes a call without waiting for its result.
func (c *Client) Send(answer Answer) {
	c.t.Helper()
	call := answer.Calls[0]
	if err := json.NewEncoder(c.calls).Encode(object{"name": call.Name, "arguments": json.RawMessage(call.Arguments)}); err != nil {
		c.t.Fatal(err)
	}
}

// Receive returns the next result.
func (c *Client) Receive() (text string, failed bool) {
	c.t.Helper()
	var result struct {
		Text     string
		Failed   bool
		Progress int
		Tools    []string
	}
	if err := c.results.Decode(&result); err != nil {
		c.t.Fatalf("the MCP client ended: %v", err)
	}
	c.Tools, c.Progress = result.Tools, result.Progress
	return result.Text, result.Failed
}

// Must makes each call in turn, and returns the last result. It fails the test if one fails.
func (c *Client) Must(answers ...Answer) (text string) {
	c.t.Helper()
	for _, answer := range answers {
		c.Send(answer)
		var failed bool
		if text, failed = c.Receive(); failed {
			c.t.Fatalf("%v failed: %s", answer.Calls[0], text)
		}
	}
	return text
}
