package trial

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed driver/*.go wire/*.go
var driverSource embed.FS

const (
	driverModule = "module github.com/patchlane/patchlane/server/internal/engineer/search/trial\n\ngo 1.20\n"
	driver       = sandbox.SnapshotDir + "/search/drive"
)

// withDriver adds to the lab a snapshot that holds the driver.
func withDriver(ctx context.Context, lab *target.Lab) (*target.Lab, error) {
	names, err := fs.Glob(driverSource, "*/*.go")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"go.mod": driverModule}
	for _, name := range names {
		source, err := driverSource.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[name] = string(source)
	}
	source, err := tree.FromText(files)
	if err != nil {
		return nil, err
	}
	// The lab's flags may lay a go.mod over WorkDir.
	const script = `cp -r . /tmp/trial && cd /tmp/trial && GOWORK=off go build -mod=mod -ldflags='-s -w' -o "$0" ./driver`
	return lab.With(ctx, sandbox.Recipe{
		Name: "search", Doing: "Building the search's driver, once", Tools: []string{"go"}, Image: lab.Config.Image, Inputs: source, Key: source.Digest(),
		Steps: []sandbox.Command{{Args: []string{"sh", "-c", script, driver}, Env: lab.Env()}},
	})
}

// Run returns a reply for each job. A job that takes the whole sandbox past a limit has failed,
// and costs the others only a second start.
func (r *Rig) Run(ctx context.Context, jobs []wire.Job, serial bool) ([]wire.Reply, error) {
	replies, answered := make([]wire.Reply, len(jobs)), make([]bool, len(jobs))
	var run func(indexes []int) error
	run = func(indexes []int) error {
		request := wire.Request{Serial: serial}
		for _, index := range indexes {
			request.Jobs = append(request.Jobs, jobs[index])
		}
		got, cut, err := r.drive(ctx, request)
		for _, reply := range got {
			if reply.Job >= 0 && reply.Job < len(indexes) {
				replies[indexes[reply.Job]], answered[indexes[reply.Job]] = reply, true
			}
		}
		var left []int
		for _, index := range indexes {
			if !answered[index] {
				left = append(left, index)
			}
		}
		if err != nil || !cut || len(indexes) == 1 || len(left) == 0 {
			return err
		}
		if len(left) > 1 {
			err = run(left[:len(left)/2])
		}
		return errors.Join(err, run(left[len(left)/2:]))
	}
	all := make([]int, len(jobs))
	for i := range all {
		all[i] = i
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	return replies, run(all)
}

// drive reports as cut a driver that a limit or a signal stopped early.
func (r *Rig) drive(ctx context.Context, request wire.Request) (replies []wire.Reply, cut bool, err error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, false, err
	}
	result, err := r.workspace.Exec(ctx, sandbox.Command{Args: []string{driver}, Stdin: input})
	if err != nil {
		return nil, false, err
	}
	replies, err = decodeAll[wire.Reply](result.Stdout)
	switch {
	case result.Exceeded != "" || result.ExitCode > 128:
		return replies, true, nil
	case result.ExitCode != 0:
		return nil, false, fmt.Errorf("the search's driver failed: %s", text.Clip(result.Stderr, 2000))
	}
	return replies, false, err
}

// decodeAll returns the values before an error too.
func decodeAll[T any](stream []byte) (values []T, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(stream)); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, value)
	}
}
