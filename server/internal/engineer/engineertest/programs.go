package engineertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

// Installed returns the path of a file under tools/agents, or skips the test.
func Installed(t testing.TB, name string) string {
	t.Helper()
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "tools", "agents", name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	needs.Skip(t, name+" is missing: run npm ci --ignore-scripts --prefix tools/agents")
	return ""
}

// Droid returns the path of the real Droid binary, or skips the test.
func Droid(t testing.TB) string {
	t.Helper()
	return Installed(t, "node_modules/@factory/cli-linux-x64/bin/droid")
}

const offlineVariable = "PATCHLANE_TEST_OFFLINE"

// Offline reports whether a top-level test is in a network namespace that has only loopback. If
// not, it runs the test again in one, with a cleared environment, and the caller should return.
func Offline(t *testing.T) bool {
	t.Helper()
	if os.Getenv(offlineVariable) != "" {
		interfaces, err := net.Interfaces()
		if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
			t.Fatalf("there is a network: %v, %v", interfaces, err)
		}
		return true
	}
	again := exec.CommandContext(t.Context(), needs.Program(t, "bwrap"), "--unshare-net", "--dev-bind", "/", "/", "--die-with-parent",
		os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.v", "-test.timeout", "5m")
	again.Env = []string{offlineVariable + "=1"}
	// These find the toolchain and the tests' snapshots. Droid inherits none of them.
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME", "TMPDIR", "CI"} {
		if value, ok := os.LookupEnv(name); ok {
			again.Env = append(again.Env, name+"="+value)
		}
	}
	output, err := again.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("with only loopback: %v\n%s", err, output)
	}
	t.Logf("%s", output)
	return false
}

// ForDroid adapts a script to Droid, which asks for a title with no tools, must load the tools with
// ToolSearch first, and puts the server's name before theirs. Its reasoning is its own affair.
func ForDroid(script Script) Script {
	return func(r Request) Answer {
		switch {
		case len(r.Tools) == 0:
			return Answer{Text: "A title", NoReasoning: true}
		case r.Turn == 0:
			search := Use("ToolSearch", "query", "select:patchlane___sandbox_edit_file,patchlane___sandbox_run_tests,patchlane___submit_report")
			return Answer{Calls: search.Calls, NoReasoning: true}
		}
		r.Turn--
		answer := script(r)
		answer.NoReasoning = true
		answer.Calls = slices.Clone(answer.Calls)
		for i, call := range answer.Calls {
			if call.Name == strings.ToLower(call.Name) {
				answer.Calls[i].Name = "patchlane___" + call.Name
			}
		}
		return answer
	}
}
