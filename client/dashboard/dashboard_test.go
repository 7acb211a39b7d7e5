// Package dashboard_test runs the browser tests in tests/ against the real binary, with the files
// that it embeds.
package dashboard_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/servertest"
	"github.com/patchlane/patchlane/server/servertest/standins"
)

// TestInABrowser passes the words of PLAYWRIGHT_ARGS on, as in PLAYWRIGHT_ARGS="--grep replay".
func TestInABrowser(t *testing.T) {
	// The binary shows a link only to a terminal, so that one comes from a server in this process.
	link, err := servertest.Start(t, nil).SignIn()
	if err != nil {
		t.Fatal(err)
	}
	services, err := json.Marshal(standins.Start(t, "shop.go", "cents > 5000", "cents >= 5000"))
	if err != nil {
		t.Fatal(err)
	}
	playwright(t, "TEST_SIGN_IN_LINK="+link, "TEST_SERVICES="+string(services))
}

// BenchmarkDashboard reports the times that tests/speed.bench.ts takes in the browser.
func BenchmarkDashboard(b *testing.B) {
	for b.Loop() {
		figures := filepath.Join(b.TempDir(), "figures")
		playwright(b, "TEST_FIGURES="+figures)
		written, err := os.ReadFile(figures)
		if err != nil {
			b.Fatal(err)
		}
		for line := range strings.Lines(string(written)) {
			var name string
			var milliseconds float64
			if _, err := fmt.Sscan(line, &name, &milliseconds); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(milliseconds, name+"-ms")
		}
	}
	b.ReportMetric(0, "ns/op")
}

func playwright(t testing.TB, settings ...string) {
	needs.Program(t, "npm")
	chromium := needs.Program(t, cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	shop, err := os.ReadFile("../../cmd/patchlane/testdata/shop.txtar")
	if err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), "CHROMIUM="+chromium, "TEST_BINARY="+servertest.Binary(t),
		"TEST_SNAPSHOTS="+servertest.Config(t).CacheDir, "TEST_FIXTURES="+servertest.Folder(t, string(shop)))
	env = append(env, settings...)
	run := func(program string, args ...string) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}
	if _, err := os.Stat("node_modules"); err != nil {
		run("npm", "ci")
	}
	run("npm", append([]string{"test", "--"}, strings.Fields(os.Getenv("PLAYWRIGHT_ARGS"))...)...)
}
