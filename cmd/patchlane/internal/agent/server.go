package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

const instructions = `Patchlane proves a bug fix in the working tree, in sandboxes. Edit files with your own tools.
To fix a bug: write a test that fails because of it, call reproduce, write the fix, then call verify and read its examples.
Do not report a fix as done before verify says "verified". Only a person can answer its questions.`

// progressInterval is how often a waiting call says what is going on.
const progressInterval = time.Second

// tools serves a working tree to one coding agent.
type tools struct {
	runs *runs
	// wait is how long a call may take before it asks to be made again.
	wait time.Duration
}

// serve returns when the client closes its input or ctx is done, and once the sandboxes are gone.
func (t tools) serve(ctx context.Context, in io.Reader, out io.Writer) error {
	defer t.runs.stop(nil)
	s := mcpserver.NewMCPServer("patchlane", server.Version,
		mcpserver.WithInstructions(instructions), mcpserver.WithInputSchemaValidation(), mcpserver.WithRecovery())
	s.AddTool(newTool("reproduce",
		"Run the tests that you added or changed without the rest of your change, and say whether they show a bug."), t.handler(true))
	s.AddTool(newTool("verify",
		"Judge the working tree as a bug fix: its new tests must fail without it and pass with it, and nothing else may break. "+
			"Returns the verdict, failures, questions, and examples of what the change does to nearby inputs."), t.handler(false))
	if err := mcpserver.NewStdioServer(s).Listen(ctx, in, out); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func newTool(name, description string) mcp.Tool {
	return mcp.NewTool(name, mcp.WithDescription(description),
		mcp.WithArray("tests", mcp.WithStringItems(mcp.MinLength(1)), mcp.MaxItems(100),
			mcp.Description("Only if you changed no test: the names of existing tests that fail because of the bug.")),
		mcp.WithSchemaAdditionalProperties(false),
		mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false))
}

func (t tools) handler(testsOnly bool) mcpserver.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		deadline := time.After(t.wait)
		current, err := t.runs.join(ctx, server.ChangeOptions{Tests: request.GetStringSlice("tests", nil), TestsOnly: testsOnly})
		if errors.As(err, &server.NoFixError{}) {
			return mcp.NewToolResultText(change.OfError(err).ForAgent("")), nil
		}
		if err != nil {
			return failure(err), nil
		}
		ticks := time.NewTicker(progressInterval)
		defer ticks.Stop()
		for step := 1; ; step++ {
			report(ctx, request, step, current.activity())
			select {
			case <-ticks.C:
			case <-current.done:
				t.runs.stop(current)
				if current.err != nil {
					return failure(current.err), nil
				}
				return mcp.NewToolResultText(current.answer), nil
			case <-deadline:
				return mcp.NewToolResultText(fmt.Sprintf("Still running, with no verdict yet: %s.\nNext: call %s again, "+
					"which waits for the same run unless you have changed a file.", current.activity(), request.Params.Name)), nil
			case <-ctx.Done():
				t.runs.stop(current)
				return nil, ctx.Err()
			}
		}
	}
}

func failure(err error) *mcp.CallToolResult {
	return mcp.NewToolResultError("Nothing was judged: " + text.Clip(err.Error(), 2000))
}

func report(ctx context.Context, request mcp.CallToolRequest, step int, activity string) {
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		// A client that misses one gets the next.
		_ = mcpserver.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
			map[string]any{"progressToken": meta.ProgressToken, "progress": step, "message": activity})
	}
}
