package server

import (
	"fmt"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwrap"
)

// SandboxConfig chooses where targets' code runs. Only this chooses: no variable of a vendor does.
type SandboxConfig struct {
	// Backend is bubblewrap, the default.
	Backend string `yaml:"backend"`
	// CacheGiB bounds bubblewrap's snapshots. The default is 20.
	CacheGiB uint16 `yaml:"cache_gib"`
	// Bubblewrap is the program to run in place of the bwrap on PATH.
	Bubblewrap string `yaml:"bubblewrap"`
	// Cgroup is a delegated cgroup v2 folder for bubblewrap's limits.
	Cgroup string `yaml:"cgroup"`
}

// newSandboxProvider keeps the private folders out of every sandbox's sight, wherever they lie.
func newSandboxProvider(cfg SandboxConfig, cacheDir string, private ...string) (sandbox.Provider, error) {
	switch cfg.Backend {
	case "", "bubblewrap":
		return bwrap.New(bwrap.Options{
			CacheDir: cacheDir, CacheBytes: int64(cfg.CacheGiB) << 30, Program: cfg.Bubblewrap, Cgroup: cfg.Cgroup,
			Hide: append(private, cacheDir),
		})
	}
	return nil, fmt.Errorf("%w: sandbox.backend is %q; it must be bubblewrap", ErrBadInput, cfg.Backend)
}
