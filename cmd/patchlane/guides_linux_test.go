package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// step is a command of a console block, with the output that the page shows for it.
type step struct {
	command string
	shown   []string
}

func consoleSteps(page string) (steps []step) {
	for _, block := range regexp.MustCompile("(?ms)^```console\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, step{command: command})
			} else if line != "" && line != "…" {
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return steps
}

// varying matches what differs between runs: a step's time, as in "2.4s ✓", and a hash or id.
var varying = regexp.MustCompile(`^ *[\d.ms]+s |\b[0-9a-f][0-9a-f-]{6,}\b`)

func steady(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "")), " ")
}

func TestTheGuidesCommandsPrintWhatTheGuidesShow(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for _, path := range []string{"README.md", "docs/your-repository.md", "docs/pull-requests.md", "docs/incidents.md"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			followGuide(t, pages["../../"+path])
		})
	}
}

// followGuide types a page's commands into one shell, in a folder that stands for the clone.
func followGuide(t *testing.T, page string) {
	clone, outputs, address := t.TempDir(), t.TempDir(), freeAddress(t)
	if err := os.CopyFS(filepath.Join(clone, "docs/tutorial"), os.DirFS("../../docs/tutorial")); err != nil {
		t.Fatal(err)
	}
	steps := consoleSteps(strings.NewReplacer("127.0.0.1:8080", address, "patchlane serve", "patchlane serve --listen "+address).Replace(page))
	if len(steps) == 0 {
		t.Fatal("the page has no console block")
	}
	output := func(i int) string { return filepath.Join(outputs, strconv.Itoa(i)) }
	var script strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&script, "{ %s\n} >%q 2>&1 || exit\n", step.command, output(i))
		if strings.HasSuffix(step.command, "&") {
			fmt.Fprintf(&script, "until [ -s %q ]; do sleep 0.05; done\n", output(i))
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script.String()+"wait")
	shell.Dir, shell.Env = clone, append(environment(t), "PATCHLANE_EXAMPLES=", "PATCHLANE_URL=http://"+address)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Run(); err != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // A server that the page started may be left.
		t.Errorf("the shell ended with %v", err)
	}
	for i, step := range steps {
		printed, err := os.ReadFile(output(i))
		if err != nil {
			t.Fatalf("$ %s\nwas not reached", step.command)
		}
		t.Logf("$ %s\n%s", step.command, printed)
		lines := strings.Split(string(printed), "\n")
		for _, shown := range step.shown {
			if !slices.ContainsFunc(lines, func(line string) bool { return steady(line) == steady(shown) }) {
				t.Errorf("it did not print %q", shown)
			}
		}
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
