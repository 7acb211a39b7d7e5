package tools

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// ServerName is the name under which agents know the tools.
const ServerName = "patchlane"

const maxRequestBytes = 8 << 20

// Caller answers a tool call, as Session.Call does.
type Caller func(ctx context.Context, name string, arguments []byte) Result

// Handler serves tools as a stateless MCP server over streamable HTTP. It checks no token: whoever
// mounts it must. Arguments are checked by the Caller and not by the server, so that a malformed
// call is counted and shown like any other.
func Handler(offered []Tool, instructions string, call Caller) http.Handler {
	forward := func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arguments, err := json.Marshal(request.GetRawArguments())
		if err != nil {
			return nil, err
		}
		result := call(ctx, request.Params.Name, arguments)
		return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(result.Text)}, IsError: result.Failed}, nil
	}
	hooks := &server.Hooks{}
	hooks.AddOnError(func(ctx context.Context, _ any, _ mcp.MCPMethod, message any, err error) {
		if request, ok := message.(*mcp.CallToolRequest); ok && errors.Is(err, server.ErrToolNotFound) {
			_, _ = forward(ctx, *request) // Only to record it: the server has its own answer.
		}
	})
	mcpServer := server.NewMCPServer(ServerName, "1",
		server.WithToolCapabilities(false), server.WithRecovery(), server.WithHooks(hooks), server.WithInstructions(instructions))
	for _, tool := range offered {
		mcpServer.AddTool(tool.Tool, forward)
	}
	return server.NewStreamableHTTPServer(mcpServer,
		server.WithStateLess(true), server.WithDisableStreaming(true), server.WithMaxRequestBodyBytes(maxRequestBytes),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
		// The bearer token already defeats DNS rebinding, and this check would refuse a reverse proxy on the same host.
		server.WithDisableLocalhostProtection(true))
}
