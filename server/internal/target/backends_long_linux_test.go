//go:build long

package target_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/container"
	"github.com/patchlane/patchlane/server/internal/sandbox/container/podmantest"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona/daytonatest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestGitAndServicesWorkOnTheOtherBackEnds(t *testing.T) {
	needs.Program(t, "redis-server")
	needs.Program(t, "psql")
	for name, c := range map[string]struct {
		open                   func(*testing.T) (sandbox.Provider, error)
		services, script, want string
	}{
		"container": {func(t *testing.T) (sandbox.Provider, error) {
			engine := podmantest.Start(t, "", "git", "redis-server", "redis-cli")
			return container.New(container.Options{Host: engine.Host, CacheDir: t.TempDir(), Image: podmantest.Image})
		}, "[redis]", "redis-cli incr n", "1"},
		"daytona": {func(t *testing.T) (sandbox.Provider, error) {
			return daytona.New(daytona.Options{URL: daytonatest.Start(t).URL, Key: daytonatest.Key, CacheDir: t.TempDir()})
		}, "[redis, postgres]", "redis-cli incr n; psql -Atc 'SELECT 2'", "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			project := tapProject + "services: " + c.services + "\n"
			provider, providerErr := c.open(t)
			subject, err := target.New(targettest.Tree(t, project), nil)
			if providerErr != nil || err != nil {
				t.Fatal(providerErr, err)
			}
			lab, err := target.Prepare(t.Context(), provider, subject, nil)
			if err != nil {
				t.Fatal(err)
			}
			got := printed(t, openOn(t, lab, project+"-- added --\n"), "git ls-files; git status --porcelain; "+c.script)
			if want := "added patchlane.yaml " + c.want; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
