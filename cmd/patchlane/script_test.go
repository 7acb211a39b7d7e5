package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"

	"github.com/patchlane/patchlane/server/servertest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"patchlane": main}) }

// TestScripts runs testdata/script. Beside testscript's own commands, a script has:
//
//	status N PROGRAM ARGS...  run a program, which must exit with status N
//	shop                      lay out testdata/shop.txtar
//	serve ARGS...             run "patchlane serve" until the script ends, and set PATCHLANE_URL
//	capture NAME [REGEXP]     set a variable to the last standard output, or to REGEXP's first group in it
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(t)...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "serve": scriptServe, "capture": scriptCapture,
			"shop": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(layOutShop(ts.MkAbs("."))) },
		},
	})
}

// environment is a new user's, but for the snapshots that all tests share.
func environment(t *testing.T) []string {
	home, snapshots := t.TempDir(), servertest.Config(t).CacheDir
	config := filepath.Join(home, "gitconfig")
	if err := errors.Join(
		os.MkdirAll(snapshots, 0o700),
		os.Symlink(snapshots, filepath.Join(home, "patchlane")),
		os.WriteFile(config, []byte("[user]\nname = Test\nemail = test@example.com\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_CACHE_HOME=" + home, "GIT_CONFIG_GLOBAL=" + config,
		"PATCHLANE_DATA=" + filepath.Join(home, "data"),
		// No test may reach a server that happens to run on the default port.
		"PATCHLANE_URL=unset",
		// A script that is about examples asks for them.
		"PATCHLANE_EXAMPLES=0",
	}
}

func layOutShop(dir string) error {
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	if err != nil {
		return err
	}
	files, err := txtar.FS(archive)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); strconv.Itoa(exitStatus(err)) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(value)
		if match == nil {
			ts.Fatalf("no match for %s", args[1])
		}
		value = match[1]
	}
	ts.Setenv(args[0], value)
}

func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("patchlane", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME", "PATCHLANE_DATA"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	var log strings.Builder
	cmd.Stderr = &log
	output, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		ts.Logf("the server ended with %v:\n%s", cmd.Wait(), log.String())
	})
	var url string
	_, err = fmt.Fscanf(bufio.NewReader(output), "Patchlane is listening on %s", &url)
	ts.Check(err)
	ts.Setenv("PATCHLANE_URL", url)
}
