package vary

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// program is a module's instrumented test binaries.
type program struct {
	box     sandbox.Sandbox
	subject example.Subject
	module  *module
	// marked holds the instrumented product files, and suites the tests that were built, by folder.
	marked  []*file
	suites  map[string]*suite
	outline example.Outline
}

func (p *program) Outline() example.Outline { return p.outline }

func splitID(id string) (dir, name string) {
	at := strings.LastIndex(id, ":")
	return id[:max(at, 0)], id[at+1:]
}

// Run starts each package's binary on its share of the trials.
func (p *program) Run(ctx context.Context, batch example.Batch) ([]example.Run, error) {
	runs := make([]example.Run, len(batch.Trials))
	for _, dir := range slices.Sorted(maps.Keys(p.suites)) {
		share := batch
		share.Trials = nil
		var indexes []int
		for i, trial := range batch.Trials {
			if of, name := splitID(trial.Test); of == dir {
				trial.Test = name
				share.Trials, indexes = append(share.Trials, trial), append(indexes, i)
			}
		}
		command := sandbox.Command{
			Args: []string{binaryOf(dir), "-test.run=^" + mainTest + "$"},
			Dir:  path.Join(sandbox.WorkDir, dir),
			Env:  []string{wire.PlanVariable + "=" + path.Join(sandbox.WorkDir, p.module.Dir, probeDir, dir, planFile), "GOTRACEBACK=single"},
		}
		process := example.Process{Box: p.box, Command: func([]example.Trial) sandbox.Command { return command }, Death: readDeath}
		ran, err := process.Run(ctx, share)
		if err != nil {
			return nil, err
		}
		for i, run := range ran {
			runs[indexes[i]] = run
		}
	}
	return runs, nil
}

var (
	// fatal matches "fatal error: stack overflow" and "panic: runtime error: index out of range [3]".
	fatal = regexp.MustCompile(`(?m)^(?:fatal error|panic: runtime error): (.*)$`)
	// frame matches the second line of a frame: "\t/work/units/parse.go:31 +0x1d".
	frame = regexp.MustCompile(`(?m)^\t` + sandbox.WorkDir + `/(\S+\.go):(\d+)`)
)

// readDeath reads what the runtime printed as it ended the process. Any other end, such as
// os.Exit or a goroutine's own panic, may be on purpose.
func readDeath(stderr string) (outcome example.Outcome, result, where string) {
	at := fatal.FindStringSubmatchIndex(stderr)
	if at == nil {
		return example.Errored, "ends the process", ""
	}
	cause := stderr[at[2]:at[3]]
	if strings.Contains(cause, "out of memory") {
		return example.Exhausted, "", ""
	}
	for _, match := range frame.FindAllStringSubmatch(stderr[at[1]:], -1) {
		if !strings.Contains(match[1], probeDir) && !strings.HasSuffix(match[1], "_test.go") {
			return example.Crashed, "fatal: " + cause, match[1] + ":" + match[2]
		}
	}
	return example.Unfinished, "", ""
}
