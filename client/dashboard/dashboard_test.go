// Package dashboard_test runs the browser tests in tests/ against the real binary, with the files
// that it embeds.
package dashboard_test

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/servertest"
)

// TestInABrowser passes the words of PLAYWRIGHT_ARGS on, as in PLAYWRIGHT_ARGS="--grep replay".
func TestInABrowser(t *testing.T) {
	needs.Program(t, "npm")
	chromium := needs.Program(t, cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	shop, err := os.ReadFile("../../cmd/patchlane/testdata/shop.txtar")
	if err != nil {
		t.Fatal(err)
	}
	// The binary shows a link only to a terminal, so that one comes from a server in this process.
	link, err := servertest.Start(t, nil).SignIn()
	if err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), "CHROMIUM="+chromium, "TEST_SIGN_IN_LINK="+link, "TEST_BINARY="+servertest.Binary(t),
		"TEST_SNAPSHOTS="+servertest.Config(t).CacheDir, "TEST_FIXTURES="+servertest.Folder(t, string(shop)))
	run := func(program string, args ...string) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env, cmd.Stdout, cmd.Stderr = env, t.Output(), t.Output()
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
	}
	if _, err := os.Stat("node_modules"); err != nil {
		run("npm", "ci")
	}
	run("npm", append([]string{"test", "--"}, strings.Fields(os.Getenv("PLAYWRIGHT_ARGS"))...)...)
}
