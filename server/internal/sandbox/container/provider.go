// Package container runs sandboxes through the Docker API, on Docker or Podman, in the target's own
// image. A sandbox is a keeper container, which owns its volumes and runs no code of the target's.
// Each command is a container of its own over those volumes.
package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/remote"
)

// sandboxLabel is on every container of a sandbox, with the sandbox's id.
const sandboxLabel = "dev.patchlane.sandbox"

// cleanUpTime bounds the removals that go on after their caller has given up.
const cleanUpTime = 2 * time.Minute

// Options configures a Provider.
type Options struct {
	// Host is the engine's address, such as unix:///run/podman/podman.sock. It defaults to a socket
	// on this machine: a DOCKER_HOST that names another machine is not followed.
	Host string
	// Image is for targets that name none. It defaults to their tools' official image.
	Image string
	// CacheDir records snapshots and sandboxes. The data itself is in the engine's volumes.
	CacheDir   string
	CacheBytes int64
}

// Provider is the container back end.
type Provider struct {
	engine    *client.Client
	image     string
	claims    cache.Claims
	snapshots *cache.Snapshots[layer]
	// volumePrefix starts the name of each snapshot volume that belongs to this cache folder.
	volumePrefix string
	checked      atomic.Bool
}

var _ sandbox.Provider = (*Provider)(nil)

// New does not call the engine. If there is none, Prepare and Create say so.
func New(options Options) (*Provider, error) {
	host := cmp.Or(options.Host, localHost(os.Getenv))
	engine, err := client.New(client.WithHost(host))
	if err != nil {
		return nil, fmt.Errorf("the container engine's address: %w", err)
	}
	dir, owner, err := remote.Home(options.CacheDir, "container", host)
	if err != nil {
		return nil, err
	}
	return &Provider{
		engine:       engine,
		image:        options.Image,
		claims:       cache.Claims{Dir: filepath.Join(dir, "sandboxes")},
		snapshots:    cache.NewSnapshots[layer](dir, options.CacheBytes),
		volumePrefix: "patchlane-" + owner + "-",
	}, nil
}

// localHost returns the first of the usual sockets that exists.
func localHost(getenv func(string) string) string {
	if host := getenv("DOCKER_HOST"); strings.HasPrefix(host, "unix://") {
		return host
	}
	const usual = "/var/run/docker.sock"
	for _, pattern := range []string{
		"$HOME/.docker/run/docker.sock", "$HOME/.colima/default/docker.sock", "$HOME/.orbstack/run/docker.sock",
		"$XDG_RUNTIME_DIR/docker.sock", "$XDG_RUNTIME_DIR/podman/podman.sock", usual, "/run/podman/podman.sock",
	} {
		if _, err := os.Stat(os.Expand(pattern, getenv)); err == nil {
			return "unix://" + os.Expand(pattern, getenv)
		}
	}
	return "unix://" + usual
}

// explain gives a remedy to an engine that does not answer.
func (p *Provider) explain(err error) error {
	if !client.IsErrConnectionFailed(err) {
		return err
	}
	return &sandbox.Unavailable{
		Cause:  "no container engine answers at " + p.engine.DaemonHost(),
		Remedy: "Start Docker, or Podman's API (`systemctl --user start podman.socket`), and check that this user may open its socket. sandbox.container.host names another.",
	}
}

// checkEngine refuses an engine that would take limits and silently ignore them.
func (p *Provider) checkEngine(ctx context.Context) error {
	if p.checked.Load() {
		return nil
	}
	found, err := p.engine.Info(ctx, client.InfoOptions{})
	if err != nil {
		return p.explain(err)
	}
	if !enforcesLimits(found.Info) {
		return noLimits("the container engine cannot limit memory and processes")
	}
	p.checked.Store(true)
	return nil
}

// enforcesLimits does not ask about controllers on cgroup v2, where Podman reports none for memory.
// An engine that lacks one there fails or warns when a container is made.
func enforcesLimits(engine system.Info) bool {
	if engine.CgroupVersion == "2" {
		return engine.CgroupDriver != "none"
	}
	return engine.MemoryLimit && engine.PidsLimit && !slices.Contains(engine.SecurityOptions, "name=rootless")
}

func noLimits(cause string) error {
	return &sandbox.Unavailable{Cause: cause, Remedy: "Use an engine that has the memory and pids cgroups. Without root, that takes cgroup v2."}
}

// Create implements sandbox.Provider.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	b, err := p.open(ctx, spec, nil)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Sweep implements sandbox.Provider.
func (p *Provider) Sweep(ctx context.Context) ([]string, error) { return p.claims.Sweep(ctx, p.Remove) }

// Remove implements sandbox.Provider.
func (p *Provider) Remove(ctx context.Context, id string) error {
	if !sandbox.IsID(id) {
		return nil
	}
	// Stopped first, the keeper tells an owner that still lives why its commands end.
	_, _ = p.engine.ContainerKill(ctx, keeperName(id), client.ContainerKillOptions{Signal: "KILL"})
	var failed error
	for range 5 {
		left, err := p.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", sandboxLabel+"="+id)})
		if err != nil {
			failed = p.explain(err)
			continue
		}
		if len(left.Items) == 0 {
			return os.RemoveAll(p.claims.Path(id))
		}
		// The keeper goes last, when nothing else holds its volumes.
		for _, found := range left.Items {
			if strings.TrimPrefix(strings.Join(found.Names, ""), "/") != keeperName(id) {
				failed = p.discard(ctx, found.ID)
			}
		}
		failed = errors.Join(failed, p.discard(ctx, keeperName(id)))
	}
	return fmt.Errorf("removing sandbox %s: %w", id, cmp.Or(failed, errors.New("its containers are still there")))
}

// discard kills and removes a container, with the volumes that only it has.
func (p *Provider) discard(ctx context.Context, container string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	// Podman refuses a container that ends by itself just as it is being killed.
	const tries, pause = 3, 50 * time.Millisecond
	for try := 1; ; try++ {
		_, err := p.engine.ContainerRemove(ctx, container, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) {
			return nil
		}
		if try == tries || !wait.For(ctx, pause) {
			return err
		}
	}
}

func keeperName(id string) string { return "patchlane-" + id }
