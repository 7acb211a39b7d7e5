// Package stage holds what the runners that drive outside programs share: the target's own prepare
// and build commands, and putting the sandbox back between runs.
package stage

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// MaxOutput is how much of a test's or a command's output a report keeps.
const MaxOutput = 16 << 10

// Stage is a built tree in a sandbox.
type Stage struct {
	Box  language.Box
	Plan language.Plan
	// Fault says why the tree did not build.
	Fault string
	// Built lists the absolute paths that were in the writable folders after the build.
	Built []string

	programs string
	commands []language.Command
	used     bool
}

// Build runs a target's build commands. programs lists folders that go before the PATH of those
// and of Exec's.
func Build(ctx context.Context, box language.Box, plan language.Plan, programs string, build [][]string) (*Stage, error) {
	s := &Stage{Box: box, Plan: plan, programs: programs}
	for _, args := range build {
		result, err := s.Exec(ctx, sandbox.Command{Args: args, Keep: sandbox.KeepEnds})
		if err != nil {
			return nil, err
		}
		if result.ExitCode != 0 || result.Exceeded != "" {
			s.Fault = "the build " + Describe(result)
			break
		}
	}
	return s, s.NoteBuilt(ctx)
}

// NoteBuilt takes the files that are there now for the build's, which no reset removes.
func (s *Stage) NoteBuilt(ctx context.Context) (err error) {
	s.Built, err = s.list(ctx)
	return err
}

// Describe says how a command ended and what it printed, to follow the command's name.
func Describe(result sandbox.Result) string {
	how := fmt.Sprintf("exited with status %d", result.ExitCode)
	if result.Exceeded != "" {
		how = fmt.Sprintf("passed its %s limit", result.Exceeded)
	}
	return strings.TrimSuffix(how+":\n"+strings.TrimSpace(text.Clip(slices.Concat(result.Stdout, result.Stderr), MaxOutput/4)), ":\n")
}

// Exec runs a command, and keeps it for the next report.
func (s *Stage) Exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	args := command.Args
	command.Args = WithPrograms(s.programs, args)
	result, err := s.Box.Exec(ctx, command)
	s.commands = append(s.commands, language.Command{Args: args, Result: result})
	return result, err
}

// WithPrograms puts folders before a command's PATH. That needs a shell, since only the sandbox knows the rest.
func WithPrograms(programs string, args []string) []string {
	return append([]string{"sh", "-c", `PATH=$0:$PATH exec "$@"`, programs}, args...)
}

// Run makes one report. Before observe fills it in, the files that earlier runs added are removed.
// A tree that did not build is not observed.
func (s *Stage) Run(ctx context.Context, observe func(*language.Report) error) (*language.Report, error) {
	report := language.NewReport()
	report.Fault = s.Fault
	if s.Fault == "" {
		if err := s.Reset(ctx); err != nil {
			return nil, err
		}
		if err := observe(report); err != nil {
			return nil, err
		}
	}
	report.Commands, s.commands = s.commands, nil
	return report, nil
}

// Reset removes the files that earlier runs added.
func (s *Stage) Reset(ctx context.Context) error {
	if !s.used {
		s.used = true
		return nil
	}
	now, err := s.list(ctx)
	if err != nil {
		return err
	}
	return s.Remove(ctx, slices.DeleteFunc(now, func(name string) bool {
		_, built := slices.BinarySearch(s.Built, name)
		return built
	}))
}

// Remove deletes files and folders, given by absolute path.
func (s *Stage) Remove(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	// What a test made read-only is still its owner's to remove.
	const script = `rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" 2>/dev/null; rm -rf "$@"; }`
	return must(ctx, s.Box, "removing an earlier run's files", sandbox.Command{
		Args: []string{"xargs", "-0", "sh", "-c", script, "sh"}, Stdin: []byte(strings.Join(names, "\x00")),
	})
}

func (s *Stage) list(ctx context.Context) ([]string, error) {
	found, err := s.Box.List(ctx, sandbox.Listing{Dirs: []string{sandbox.WorkDir, sandbox.HomeDir, sandbox.TempDir, sandbox.SharedMemoryDir}})
	return slices.Sorted(maps.Keys(found)), err
}

func must(ctx context.Context, box language.Box, doing string, command sandbox.Command) error {
	result, err := box.Exec(ctx, command)
	if err == nil && (result.ExitCode != 0 || result.Exceeded != "") {
		err = fmt.Errorf("%s: %s %s", doing, command.Args[0], Describe(result))
	}
	return err
}

// Write puts regular files into a folder of the sandbox.
func Write(ctx context.Context, box language.Box, dir string, contents map[string]string) error {
	written, err := tree.FromText(contents)
	if err != nil {
		return err
	}
	return language.Put(ctx, box, dir, written)
}

// Text returns a file's content, or "" if there is no such file.
func Text(files *tree.Tree, name string) string {
	file, _ := files.File(name)
	return string(file.Data)
}
