package container

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// attached is a running container with its standard streams. Its input ends when this process does.
type attached struct {
	name   string
	stream client.HijackedResponse
	// ended is closed when the output has been read to its end, and failed is set before that.
	ended  chan struct{}
	failed error
}

// describe returns the settings that all of a sandbox's containers start from. script runs with no
// variables at all: Podman would pass on its own proxy settings.
func (b *box) describe(script string, args ...string) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Name: keeperName(b.id) + "-" + strings.ToLower(rand.Text()[:8]),
		Config: &api.Config{
			Image: b.image.ID, Hostname: "sandbox", WorkingDir: "/",
			Entrypoint: []string{"env", "-i", "/bin/sh", "-c"}, Cmd: append([]string{script, "sandbox"}, args...),
			OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
			Labels:      map[string]string{sandboxLabel: b.id},
			Healthcheck: &api.HealthConfig{Test: []string{"NONE"}},
			StopTimeout: new(0),
		},
		HostConfig: &api.HostConfig{
			NetworkMode: "none", IpcMode: "private", ReadonlyRootfs: true,
			CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			// Only Podman gives the host name an address by itself.
			ExtraHosts: []string{"sandbox:127.0.0.1"},
			LogConfig:  api.LogConfig{Type: "none"},
		},
	}
}

// launch creates a container and starts it, attached from its first byte.
func (b *box) launch(ctx context.Context, options client.ContainerCreateOptions, stdout, stderr io.Writer) (*attached, error) {
	engine := b.provider.engine
	// A request that is given up may still make its container, after we have looked for it.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	created, err := engine.ContainerCreate(steady, options)
	if err != nil {
		return nil, b.provider.explain(err)
	}
	for _, warning := range created.Warnings {
		if strings.Contains(warning, "discarded") {
			return nil, errors.Join(noLimits(warning), b.provider.discard(ctx, options.Name))
		}
	}
	c := &attached{name: options.Name, ended: make(chan struct{})}
	result, err := engine.ContainerAttach(steady, c.name, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		_ = b.provider.discard(ctx, c.name)
		return nil, err
	}
	c.stream = result.HijackedResponse
	go func() {
		_, c.failed = stdcopy.StdCopy(stdout, stderr, c.stream.Reader)
		close(c.ended)
	}()
	if _, err := engine.ContainerStart(steady, c.name, client.ContainerStartOptions{}); err != nil {
		_ = b.finish(ctx, c)
		return nil, err
	}
	return c, nil
}

// finish removes a container, and returns when nothing more is written to its output.
func (b *box) finish(ctx context.Context, c *attached) error {
	err := b.provider.discard(ctx, c.name)
	c.stream.Close()
	<-c.ended
	return err
}
