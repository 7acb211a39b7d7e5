package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

func doctorSays(t *testing.T, cfg server.Config) map[string]server.Check {
	checks := map[string]server.Check{}
	for _, check := range server.Doctor(t.Context(), cfg) {
		checks[check.Name] = check
	}
	return checks
}

func TestDoctorPassesHereAndNoVendorVariableChoosesTheBackEnd(t *testing.T) {
	vendor := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) }))
	defer vendor.Close()
	t.Setenv("DAYTONA_API_KEY", "set-by-chance")
	t.Setenv("DAYTONA_API_URL", vendor.URL)
	t.Setenv("DOCKER_HOST", strings.Replace(vendor.URL, "http", "tcp", 1))
	cfg := servertest.Config(t)
	cfg.Sandbox.Daytona.URL = vendor.URL
	checks := doctorSays(t, cfg)
	for _, check := range checks {
		if !check.OK || check.Remedy != "" {
			t.Errorf("%+v", check)
		}
	}
	if !strings.HasPrefix(checks["sandbox"].Detail, "bubblewrap") || !strings.Contains(checks["Go in a sandbox"].Detail, "go1.") {
		t.Errorf("%+v", checks)
	}
}

func TestDoctorSaysHowToMend(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	Succeed(t, os.WriteFile(file, nil, 0o600))
	for _, c := range []struct {
		check, remedy string
		damage        func(*server.Config)
	}{
		{"data folder", "PATCHLANE_DATA", func(cfg *server.Config) { cfg.DataDir = file + "/data" }},
		{"sandbox", "apt-get install bubblewrap", func(cfg *server.Config) { cfg.Sandbox.Bubblewrap.Program = file + "/bwrap" }},
		{"sandbox", "PATCHLANE_SANDBOX=container", func(cfg *server.Config) { cfg.Sandbox.Bubblewrap.Program = "false" }},
		{"sandbox", "cgroup v2", func(cfg *server.Config) { cfg.Sandbox.Bubblewrap.Cgroup = t.TempDir() }},
		{"sandbox", "docs/sandboxes.md", func(cfg *server.Config) { cfg.Sandbox.Backend = "chroot" }},
	} {
		cfg := servertest.Config(t)
		c.damage(&cfg)
		if got := doctorSays(t, cfg)[c.check]; got.OK || got.Detail == "" || !strings.Contains(got.Remedy, c.remedy) {
			t.Errorf("want a remedy with %q, got %+v", c.remedy, got)
		}
	}
}
