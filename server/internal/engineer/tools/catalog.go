// Package tools owns the tools through which every agent works on an incident: what they do in the
// sandbox, how each call is recorded, and how they are served over MCP.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
)

// The tools that hand in a patch, and that end the work without one.
const (
	SubmitReport = "submit_report"
	GiveUp       = "give_up"
)

// Tool is a tool's definition.
type Tool struct {
	mcp.Tool
	// Schema is the JSON Schema of its arguments.
	Schema map[string]any
	// role is empty for a tool that every role has.
	role      prompt.Role
	validator *jsonschema.Resolved
	run       handler
}

type handler func(s *Session, ctx context.Context, arguments []byte) (string, error)

// For returns the tools that any of the roles has.
func For(roles ...prompt.Role) []Tool {
	return slices.DeleteFunc(slices.Clone(catalog()), func(t Tool) bool {
		return t.role != "" && !slices.Contains(roles, t.role)
	})
}

var catalog = sync.OnceValue(func() []Tool {
	path := mcp.WithString("path", mcp.Required(), mcp.Description("Relative to the repository's root."))
	under := mcp.WithString("path", mcp.Description("A folder or file. The default is the whole repository."))
	readOnly := mcp.WithReadOnlyHintAnnotation(true)
	return []Tool{
		define("", "sandbox_list_files", "Lists the repository's files, less those that git ignores.",
			typed((*Session).listFiles), readOnly, under),
		define("", "sandbox_read_file", "Reads a file, or a range of its lines. Each line follows its number and a tab.",
			typed((*Session).readFile), readOnly, path,
			mcp.WithInteger("start_line", mcp.Min(1)),
			mcp.WithInteger("end_line", mcp.Min(1), mcp.Description("The last line to read."))),
		define("", "sandbox_search", "Finds the lines that match a regular expression.",
			typed((*Session).search), readOnly, under,
			mcp.WithString("pattern", mcp.Required(), mcp.Description("RE2 syntax. Start with (?i) to ignore case."))),
		define("", "sandbox_write_file", "Creates a file, or replaces all of it.",
			typed((*Session).writeFile), path, mcp.WithString("content", mcp.Required())),
		define("", "sandbox_edit_file", "Replaces text that occurs exactly once in a file.",
			typed((*Session).editFile), path,
			mcp.WithString("old_text", mcp.Required(), mcp.MinLength(1)),
			mcp.WithString("new_text", mcp.Required()),
			mcp.WithBoolean("replace_all", mcp.Description("Replace every occurrence."))),
		define("", "sandbox_revert", "Undoes your changes to a file or folder: old files are as they were, and new ones are removed.",
			typed((*Session).revert), mcp.WithString("path", mcp.Required(), mcp.MinLength(1), mcp.Description(`A file or folder, or "." for everything.`))),
		define("", "sandbox_exec", "Runs a shell command at the repository's root. Files last from one call to the next; processes do not. There is no network and no git history.",
			typed((*Session).exec), mcp.WithString("command", mcp.Required(), mcp.MinLength(1)),
			mcp.WithInteger("timeout_seconds", mcp.Min(1), mcp.Max(3600), mcp.Description("The default is 120."))),
		define("", "sandbox_run_tests", "Runs tests, and shows the output of those that fail.",
			typed((*Session).runTests),
			mcp.WithArray("tests", mcp.WithStringItems(), mcp.Description("Test names or ids. The default is the whole suite."))),
		define("", "sandbox_git_diff", "Shows everything that you have changed.", typed((*Session).diff), readOnly),

		define(prompt.Patch, SubmitReport, "Hands in your changes as the patch, with your report. The first call may answer with examples of what the patch does, so that you can revise it once. Otherwise this ends your work.",
			typed((*Session).submitReport),
			mcp.WithString("root_cause", mcp.Required(), mcp.MinLength(1), mcp.Description("What was wrong, and where.")),
			mcp.WithString("summary", mcp.Required(), mcp.MinLength(1), mcp.Description("What the patch does.")),
			mcp.WithArray("files", mcp.WithStringItems(), mcp.MaxItems(1000), mcp.Description("The files that you changed.")),
			mcp.WithArray("tests_run", mcp.WithStringItems(), mcp.MaxItems(1000)),
			mcp.WithString("risk", mcp.Required(), mcp.Enum("low", "medium", "high")),
			mcp.WithNumber("confidence", mcp.Required(), mcp.Min(0), mcp.Max(1))),
		define(prompt.Reproducer, "submit_reproducer", "Hands in your new tests, and the cases that you added to old ones, as the reproducer. It is refused unless the tests fail on the unfixed code.",
			typed((*Session).submitReproducer),
			mcp.WithArray("tests", mcp.Required(), mcp.WithStringItems(), mcp.MinItems(1), mcp.Description("The tests that fail because of the bug.")),
			mcp.WithBoolean("hang", mcp.Description("The finding says that the bug is a hang."))),
		define(prompt.HeldOut, "submit_held_out_tests", "Hands in your new test files. It is refused unless one of the tests fails on the unfixed code.",
			typed((*Session).submitHeldOut),
			mcp.WithArray("tests", mcp.Required(), mcp.WithStringItems(), mcp.MinItems(1), mcp.Description("The tests that you wrote."))),
		define("", GiveUp, "Ends your work with no result. That is better than a guess.",
			typed((*Session).giveUp), mcp.WithString("reason", mcp.Required(), mcp.MinLength(1))),
	}
})

func define(role prompt.Role, name, description string, run handler, options ...mcp.ToolOption) Tool {
	options = append(options, mcp.WithDescription(description), mcp.WithSchemaAdditionalProperties(false),
		mcp.WithDestructiveHintAnnotation(false), mcp.WithOpenWorldHintAnnotation(false))
	tool := Tool{Tool: mcp.NewTool(name, options...), role: role, run: run}
	var schema jsonschema.Schema
	encoded, err := json.Marshal(tool.InputSchema)
	if err == nil && json.Unmarshal(encoded, &tool.Schema) == nil && json.Unmarshal(encoded, &schema) == nil {
		tool.validator, err = schema.Resolve(nil)
	}
	if tool.validator == nil {
		panic(fmt.Sprintf("the schema of %s is invalid: %v", name, err))
	}
	return tool
}

func typed[T any](run func(*Session, context.Context, T) (string, error)) handler {
	return func(s *Session, ctx context.Context, arguments []byte) (string, error) {
		var parsed T
		if err := json.Unmarshal(arguments, &parsed); err != nil {
			return "", err
		}
		return run(s, ctx, parsed)
	}
}

// check returns the arguments if they fit the schema. Models often send null for an argument that
// they leave out, and nothing at all to a tool that needs none.
func (t Tool) check(arguments []byte) ([]byte, error) {
	var object map[string]any
	if len(arguments) > 0 {
		if err := json.Unmarshal(arguments, &object); err != nil {
			return nil, fmt.Errorf("the arguments are not a JSON object: %w", err)
		}
	}
	if object == nil {
		object = map[string]any{}
	}
	maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
	if err := t.validator.Validate(object); err != nil {
		return nil, fmt.Errorf("the arguments do not fit the schema: %w", err)
	}
	return json.Marshal(object)
}
