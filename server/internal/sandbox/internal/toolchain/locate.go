package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// locate returns the program that a name stands for, looking through version managers' stand-ins,
// which would need the home folder and would obey the target's files.
func locate(ctx context.Context, tool string) (string, error) {
	// A target's configuration names tools, and must not be able to point at any host file.
	if strings.ContainsRune(tool, '/') {
		return "", errors.New("name a program on PATH, not a path")
	}
	if home := os.Getenv("JAVA_HOME"); (tool == "java" || tool == "javac") && filepath.IsAbs(home) && exists(home, "bin", tool) {
		return canonical(filepath.Join(home, "bin", tool)), nil
	}
	program, err := exec.LookPath(tool)
	if err != nil {
		return "", errors.New("it is not on PATH; install it, or start Patchlane from a shell that has it")
	}
	program = canonical(program)
	if manager := managerOf(program); manager != "" {
		program, err = ask(ctx, manager, "which", tool)
	} else if resolved, _ := filepath.EvalSymlinks(program); tool == "go" && !isGoRoot(filepath.Dir(filepath.Dir(resolved))) {
		program, err = ask(ctx, program, "env", "GOROOT")
		program = filepath.Join(program, "bin", "go")
	}
	return canonical(program), err
}

// canonical resolves the folder only: a virtual environment's python is known by its own name.
func canonical(program string) string {
	return filepath.Join(realDir(program), filepath.Base(program))
}

// managerOf returns the version manager that a program stands in for, if it does.
func managerOf(program string) string {
	dir := filepath.Dir(program)
	self, _ := os.Stat(program)
	if rustup, err := os.Stat(filepath.Join(dir, "rustup")); err == nil && os.SameFile(self, rustup) && filepath.Base(program) != "rustup" {
		return filepath.Join(dir, "rustup")
	}
	if target, _ := os.Readlink(program); filepath.Base(target) == "volta-shim" {
		return filepath.Join(dir, "volta")
	}
	if filepath.Base(dir) != "shims" {
		return ""
	}
	// pyenv, rbenv, nodenv, goenv, asdf and mise all keep ROOT/shims, and all answer "which".
	root := filepath.Dir(dir)
	name := strings.TrimPrefix(filepath.Base(root), ".")
	for _, known := range []string{name, "pyenv", "asdf"} {
		if exists(root, "bin", known) {
			return filepath.Join(root, "bin", known)
		}
	}
	manager, _ := exec.LookPath(name)
	return manager
}

func ask(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = append(cmd.Environ(), "GOTOOLCHAIN=local", "RUSTUP_AUTO_INSTALL=0")
	out, err := cmd.Output()
	answer := strings.TrimSpace(string(out))
	if err != nil || !filepath.IsAbs(answer) {
		return "", fmt.Errorf("`%s %s` names no installation; choose a default version with it", filepath.Base(program), strings.Join(args, " "))
	}
	return answer, nil
}
