package server

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwrap"
	"github.com/patchlane/patchlane/server/internal/sandbox/container"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona"
)

// SandboxConfig chooses where targets' code runs. No variable of a vendor has a say in that.
type SandboxConfig struct {
	// Backend is bubblewrap, container or daytona. It defaults to PATCHLANE_SANDBOX, and then to
	// bubblewrap on Linux and container elsewhere.
	Backend string `yaml:"backend"`
	// CacheGiB bounds the snapshots that are not in use. The default is 20.
	CacheGiB uint16 `yaml:"cache_gib"`
	// Image is for targets that name none, on the back ends that run images.
	Image string `yaml:"image"`
	// TrustPrepare gives the user's registry passwords and the host's loopback to the steps that a
	// repository has a say in, such as its prepare commands.
	TrustPrepare bool `yaml:"trust_prepare"`

	Bubblewrap struct {
		Program string `yaml:"program"`
		Cgroup  string `yaml:"cgroup"`
	} `yaml:"bubblewrap"`
	Container struct {
		Host string `yaml:"host"`
	} `yaml:"container"`
	Daytona struct {
		URL       string `yaml:"url"`
		Region    string `yaml:"region"`
		CPUs      uint8  `yaml:"cpus"`
		MemoryGiB uint8  `yaml:"memory_gib"`
		DiskGiB   uint8  `yaml:"disk_gib"`
	} `yaml:"daytona"`
}

// newSandboxProvider keeps the private folders out of every sandbox's sight, wherever they lie.
func newSandboxProvider(cfg SandboxConfig, cacheDir string, private ...string) (sandbox.Provider, error) {
	provider, err := newBackEnd(cfg, cacheDir, private)
	if err == nil && cfg.TrustPrepare {
		provider = sandbox.Trusting(provider)
	}
	return provider, err
}

func newBackEnd(cfg SandboxConfig, cacheDir string, private []string) (sandbox.Provider, error) {
	usual, cacheBytes := "container", int64(cfg.CacheGiB)<<30
	if runtime.GOOS == "linux" {
		usual = "bubblewrap"
	}
	switch backend := cmp.Or(cfg.Backend, os.Getenv("PATCHLANE_SANDBOX"), usual); strings.ToLower(backend) {
	case "bubblewrap":
		return bwrap.New(bwrap.Options{
			CacheDir: cacheDir, CacheBytes: cacheBytes, Program: cfg.Bubblewrap.Program, Cgroup: cfg.Bubblewrap.Cgroup,
			Hide: append(private, cacheDir),
		})
	case "container":
		return container.New(container.Options{CacheDir: cacheDir, CacheBytes: cacheBytes, Image: cfg.Image, Host: cfg.Container.Host})
	case "daytona":
		d := cfg.Daytona
		return daytona.New(daytona.Options{
			CacheDir: cacheDir, CacheBytes: cacheBytes, Image: cfg.Image, URL: d.URL, Key: os.Getenv("DAYTONA_API_KEY"),
			Region: d.Region, CPUs: int(d.CPUs), MemoryGiB: int(d.MemoryGiB), DiskGiB: int(d.DiskGiB),
		})
	default:
		return nil, input.Bad(fmt.Errorf("the sandbox back end is %q; it must be bubblewrap, container or daytona", backend))
	}
}
