// Package toolchain finds the host's installations of tools, and says which parts of them a sandbox
// must see. It lists what is needed, so that whatever else lies beside a tool stays out of sight.
package toolchain

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// View is what a sandbox needs of the host to run some tools. Every path is the host's.
type View struct {
	// Mounts are files and folders outside the system's own.
	Mounts []string
	// Links maps symbolic links on the way to a tool to their targets.
	Links map[string]string
	// Path lists the folders that go before the system's on PATH.
	Path []string
	// Env maps variables to the folders that they name.
	Env map[string]string
	// Programs are the files that the tools resolved to.
	Programs []string
	// Scripts maps programs to the interpreters that their first lines name by path.
	Scripts map[string]string

	atLeast map[string]string
}

// NewView returns the view of no tools.
func NewView() *View {
	return &View{Links: map[string]string{}, Env: map[string]string{}, Scripts: map[string]string{}}
}

// Find resolves tools as the user's shell would, outside any project. atLeast is a Recipe's.
func Find(ctx context.Context, tools []string, atLeast map[string]string) (*View, error) {
	view := NewView()
	view.atLeast = atLeast
	for _, tool := range tools {
		if err := view.addTool(ctx, tool, 0); err != nil {
			return nil, err
		}
		if slices.Contains([]string{"mvn", "gradle", "kotlinc", "sbt", "ant"}, tool) {
			if err := view.addTool(ctx, "java", 0); err != nil {
				return nil, err
			}
		}
	}
	return view, nil
}

// Fingerprint changes when one of the tools is upgraded, moved or removed.
func (v *View) Fingerprint() string {
	var print strings.Builder
	fmt.Fprintln(&print, v.Mounts, v.Links, v.Path, v.Env)
	for _, program := range v.Programs {
		if info, err := os.Stat(program); err == nil {
			fmt.Fprintln(&print, program, info.Size(), info.ModTime().UnixNano())
		}
	}
	return print.String()
}

func (v *View) addTool(ctx context.Context, tool string, depth int) error {
	program, err := locate(ctx, tool)
	if err == nil && tool == "go" {
		program, err = newEnoughGo(ctx, program, v.atLeast[tool])
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", sandbox.ErrToolMissing, tool, err)
	}
	if dir := filepath.Dir(program); !slices.Contains([]string{"/usr/bin", "/bin"}, dir) {
		v.Path = appendNew(v.Path, dir)
	}
	return v.addProgram(ctx, program, depth)
}

// addProgram follows a program's links one at a time, since each may lie in another installation.
func (v *View) addProgram(ctx context.Context, program string, depth int) error {
	if depth > 40 {
		return fmt.Errorf("%w: %s leads back to itself", sandbox.ErrToolMissing, program)
	}
	v.addInstallation(program)
	if target, err := os.Readlink(program); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(realDir(program), target)
		}
		if !v.Shows(program) {
			v.Links[program] = target
		}
		return v.addProgram(ctx, target, depth+1)
	}
	v.mount(program)
	v.Programs = appendNew(v.Programs, program)
	if filepath.Base(program) == "java" {
		v.Env["JAVA_HOME"] = filepath.Dir(filepath.Dir(program))
	}
	switch words := firstLine(program); {
	case len(words) == 0:
		return nil
	case filepath.Base(words[0]) != "env":
		v.Scripts[program] = words[0]
		return v.addProgram(ctx, words[0], depth+1)
	default:
		if at := slices.IndexFunc(words[1:], func(w string) bool { return w[0] != '-' && !strings.Contains(w, "=") }); at >= 0 {
			return v.addTool(ctx, words[1+at], depth+1)
		}
		return nil
	}
}

// firstLine returns the words after a script's "#!".
func firstLine(program string) []string {
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReaderSize(file, 512).ReadSlice('\n')
	if rest, ok := strings.CutPrefix(string(line), "#!"); ok {
		return strings.Fields(rest)
	}
	return nil
}

// SystemDirs hold the distribution's programs and libraries. Every sandbox sees those that exist.
var SystemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/etc/alternatives"}

// PrivateDirs are the parts of SystemDirs where people keep settings and checkouts.
var PrivateDirs = []string{"/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src", "/usr/local/var"}

// Shows reports whether a sandbox with this view sees a host path.
func (v *View) Shows(path string) bool {
	holds := func(dir string) bool { return Within(dir, path) }
	return slices.ContainsFunc(SystemDirs, holds) && !slices.ContainsFunc(PrivateDirs, holds) || slices.ContainsFunc(v.Mounts, holds)
}

// Within reports whether path is dir or lies under it.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func (v *View) mount(path string) {
	if exists(path) && !v.Shows(path) {
		v.Mounts = append(v.Mounts, path)
	}
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func realDir(path string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return dir
	}
	return filepath.Dir(path)
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
