package tools

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/patchlane/patchlane/internal/longcall"
)

// ServerName is the name under which agents know the tools.
const ServerName = "patchlane"

const maxRequestBytes = 8 << 20

// Server is a stateless MCP server over streamable HTTP.
type Server struct {
	Tools        []Tool
	Instructions string
	// Call answers a tool call, as Session.Call does. It checks the arguments, so that a malformed call
	// is counted and shown like any other.
	Call func(ctx context.Context, name string, arguments []byte) Result
	// Offered names the tools to list now. If it is nil, all are listed.
	Offered func(ctx context.Context) []string
}

// Handler checks no token: whoever mounts it must.
func (s Server) Handler() http.Handler {
	hooks := &server.Hooks{}
	hooks.AddOnError(func(ctx context.Context, _ any, _ mcp.MCPMethod, message any, err error) {
		if request, ok := message.(*mcp.CallToolRequest); ok && errors.Is(err, server.ErrToolNotFound) {
			_, _ = s.forward(ctx, *request) // Only to record it: the server has its own answer.
		}
	})
	if s.Offered != nil {
		// The library's own filter would also refuse calls, which Call can explain better.
		hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, list *mcp.ListToolsResult) {
			offered := s.Offered(ctx)
			list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(tool mcp.Tool) bool { return !slices.Contains(offered, tool.Name) })
		})
	}
	mcpServer := server.NewMCPServer(ServerName, "1",
		server.WithToolCapabilities(s.Offered != nil), server.WithRecovery(), server.WithHooks(hooks), server.WithInstructions(s.Instructions))
	for _, tool := range s.Tools {
		mcpServer.AddTool(tool.Tool, s.forward)
	}
	return server.NewStreamableHTTPServer(mcpServer,
		server.WithStateLess(true), server.WithDisableStreaming(true), server.WithMaxRequestBodyBytes(maxRequestBytes),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
		// The bearer token already defeats DNS rebinding, and this check would refuse a reverse proxy on the same host.
		server.WithDisableLocalhostProtection(true))
}

func (s Server) forward(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	arguments, err := json.Marshal(request.GetRawArguments())
	if err != nil {
		return nil, err
	}
	stop := longcall.ReportProgress(ctx, request, func() string { return request.Params.Name + " is running" })
	defer stop()
	result := s.Call(ctx, request.Params.Name, arguments)
	// A notification turns the answer into a stream, which a plain HTTP caller cannot read.
	if result.ToolsChanged && strings.Contains(request.Header.Get("Accept"), "text/event-stream") {
		_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, mcp.MethodNotificationToolsListChanged, nil) // The result says it too.
	}
	return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(result.Text)}, IsError: result.Failed}, nil
}
