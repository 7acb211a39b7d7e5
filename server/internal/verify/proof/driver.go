package proof

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// openService builds the service as the target normally does, from a tree with no held-out file.
func openService(ctx context.Context, pool *measure.Pool, role string, files *tree.Tree, record measure.Recorder) (build *measure.Build, trouble string, err error) {
	if build, err = pool.Open(ctx, role, files); err != nil {
		return nil, "", err
	}
	args := pool.Lab.Config.Replay.Build
	if len(args) == 0 {
		return build, "", nil
	}
	result, err := build.RunBuild(ctx, sandbox.Command{Args: append([]string{"sh", "-c", `mkdir -p "$0" && exec "$@"`, serviceDir}, args...)})
	if err != nil {
		return nil, "", err
	}
	record(build.ID(), pb.Reading_READING_UNSPECIFIED, language.Command{Args: args, Result: result})
	if result.ExitCode != 0 {
		trouble = "the service does not build"
	}
	return build, trouble, nil
}

// placeDriver comes after the service's build, and clears whatever that put in the driver's way.
func placeDriver(ctx context.Context, build *measure.Build, from *replayBaseline) error {
	const reset = `rm -rf "$0" "$1" && mkdir -p "$0" "$1/home" "$1/tmp"`
	result, err := build.Workspace.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", reset, driverDir, driverPrivate}})
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return errors.New("the driver's folders could not be made")
	}
	box := build.Workspace.Sandbox()
	return errors.Join(language.Put(ctx, box, driverTree, from.source), language.Put(ctx, box, driverDir, from.driver))
}

// asDriver runs a command in the driver's copy of the base, and points there any search path that
// would lead to the tree under test.
func asDriver(build *measure.Build, args []string) sandbox.Command {
	env := []string{"HOME=" + driverPrivate + "/home", "TMPDIR=" + driverPrivate + "/tmp"}
	for _, setting := range build.Lab.Env() {
		name, value, _ := strings.Cut(setting, "=")
		places := strings.Split(value, ":")
		for i, place := range places {
			if rest, ok := strings.CutPrefix(place+"/", sandbox.WorkDir+"/"); ok {
				places[i] = strings.TrimSuffix(driverTree+"/"+rest, "/")
			} else if rest, ok := strings.CutPrefix(place, sandbox.ScratchDir+"/"); ok && !strings.HasPrefix(place, driverDir) {
				places[i] = driverPrivate + "/" + rest
			}
		}
		env = append(env, name+"="+strings.Join(places, ":"))
	}
	return sandbox.Command{Args: args, Dir: driverTree, Env: env}
}

func drive(ctx context.Context, build *measure.Build, timeout time.Duration, record measure.Recorder) (replayRun, error) {
	replay := build.Lab.Config.Replay
	command := asDriver(build, replay.Drive)
	command.Timeout, command.Service = timeout, &sandbox.Service{Args: replay.Serve, Hidden: []string{driverDir, driverPrivate}}
	result, err := build.Exec(ctx, command, measure.MustFinish)
	if err != nil {
		return replayRun{}, err
	}
	record(build.ID(), pb.Reading_READING_UNSPECIFIED, language.Command{Args: replay.Drive, Result: result})
	run := replayRun{duration: result.Duration}
	report, err := readReplayReport(result.Stdout)
	switch {
	case result.Exceeded != "":
		run.trouble = fmt.Sprintf("the replay passed the sandbox's %s limit", result.Exceeded)
	case err != nil:
		run.trouble = fmt.Sprintf("the driver exited with status %d and %v", result.ExitCode, err)
	case result.ExitCode != 0 && objection(report) == "":
		run.trouble = fmt.Sprintf("the driver reported no fault, yet exited with status %d", result.ExitCode)
	default:
		run.report = report
	}
	return run, nil
}
