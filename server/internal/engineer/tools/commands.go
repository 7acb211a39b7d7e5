package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// testOutputLimit is the bytes shown of one test's output.
const testOutputLimit = 4 << 10

type testArguments struct {
	Tests []string `json:"tests"`
}

func (s *Session) exec(ctx context.Context, args struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout_seconds"`
}) (string, error) {
	if len(args.Command) > 64<<10 || strings.ContainsRune(args.Command, 0) {
		return "", errors.New("a command must be text of at most 64 KiB; put more in a file")
	}
	workspace, err := s.working.open(ctx)
	if err != nil {
		return "", err
	}
	limit := cmp.Or(s.task.Lab.Config.Limits.Time, sandbox.DefaultLimits.Time)
	result, err := workspace.Exec(ctx, sandbox.Command{
		Args:    []string{"sh", "-c", args.Command},
		Timeout: min(time.Duration(cmp.Or(args.Timeout, 120))*time.Second, limit),
	})
	if err != nil {
		return "", sandboxFault(err)
	}
	out := fmt.Sprintf("Exit status %d.\n", result.ExitCode)
	if result.Exceeded != "" {
		out = fmt.Sprintf("Stopped at the limit on %s.\n", result.Exceeded)
	}
	stderr := text.Clip(result.Stderr, max(outputLimit/2, outputLimit-len(result.Stdout)))
	out += text.Clip(result.Stdout, max(outputLimit/2, outputLimit-len(stderr)))
	if stderr != "" {
		out += "\nStandard error:\n" + stderr
	}
	return out, nil
}

func (s *Session) runTests(ctx context.Context, args testArguments) (string, error) {
	// A tree that cannot be read back is the engineer's to mend, and no fault of the sandbox.
	if _, err := s.working.read(ctx); err != nil {
		return "", err
	}
	workspace, err := s.working.open(ctx)
	if err != nil {
		return "", err
	}
	report, err := workspace.RunTests(ctx, args.Tests)
	if err != nil {
		return "", sandboxFault(err)
	}
	return describe(report), nil
}

func describe(report *language.Report) string {
	var out strings.Builder
	failed := report.IDs(language.Failed, language.Errored, language.TimedOut)
	fmt.Fprintf(&out, "%d passed, %d failed, %d skipped.\n", len(report.IDs(language.Passed)), len(failed), len(report.IDs(language.Skipped)))
	if limit := report.Exceeded(); limit != "" {
		fmt.Fprintf(&out, "The run was stopped at the limit on %s.\n", limit)
	}
	for _, fault := range faults(report) {
		fmt.Fprintf(&out, "\n%s\n", text.Clip(fault, testOutputLimit))
	}
	for _, id := range failed {
		fmt.Fprintf(&out, "\n%s %s:\n%s\n", id, report.Tests[id].Status, text.Clip(report.Tests[id].Output, testOutputLimit))
	}
	if len(report.Tests) == 0 {
		out.WriteString("No test ran. Check the names, and that their files have no syntax error.\n")
	}
	return out.String()
}

// faults lists what kept tests from being built or loaded.
func faults(report *language.Report) []string {
	var all []string
	if report.Fault != "" {
		all = append(all, report.Fault)
	}
	for _, name := range slices.Sorted(maps.Keys(report.Packages)) {
		if fault := report.Packages[name].Fault; !strings.Contains(report.Fault, fault) {
			all = append(all, name+": "+fault)
		}
	}
	return all
}

func (s *Session) diff(ctx context.Context, _ struct{}) (string, error) {
	files, err := s.working.read(ctx)
	if err != nil {
		return "", err
	}
	patch, err := tree.Diff(s.base(), files)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, change := range tree.Compare(s.base(), files) {
		if err := s.mayChange(change.Path); err != nil {
			fmt.Fprintf(&out, "Out of bounds: %v\n", err)
		}
	}
	return cmp.Or(out.String()+patch.GetDiff(), "Nothing has changed."), nil
}
