package sandboxtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwrap"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

func TestMain(m *testing.M) {
	Main(nil)
	m.Run()
}

// flaw is one thing done wrong by a provider that is otherwise the real one.
type flaw struct {
	// options is a sed script that edits what bubblewrap is told.
	options string
	spec    func(*sandbox.Spec)
	recipe  func(*sandbox.Recipe)
	command func(*sandbox.Command)
	result  func(*sandbox.Result)
	// idleDestroy and idleRemove claim success and do nothing.
	idleDestroy, idleRemove bool
}

func TestTheSuiteCatchesBrokenProviders(t *testing.T) {
	noLimit := func(r *sandbox.Result) { r.Exceeded = "" }
	for name, f := range map[string]flaw{
		"CannotReachTheHost":                  {options: `/^--unshare-net$/d`},
		"CannotTouchHostFiles":                {options: `s|^/.*/sb-[a-z0-9]*/tmp$|` + os.TempDir() + `|`},
		"HasNoPrivilege":                      {options: `s|^--remount-ro$|--chmod\x000777|`},
		"SeesNoHostEnvironment":               {command: func(c *sandbox.Command) { c.Env = append(c.Env, plantedVariable+"="+plantedValue) }},
		"SnapshotsAreLayeredAndReadOnly":      {options: `/^--ro-bind$/{N;/snapshots/s/ro-//}`},
		"OnlyRegistryStepsHaveANetwork":       {recipe: func(r *sandbox.Recipe) { r.Registries = true }},
		"SnapshotsAreBuiltOnce":               {recipe: func(r *sandbox.Recipe) { r.Key = rand.Text() }},
		"ReportsHowCommandsEnd":               {result: func(r *sandbox.Result) { r.ExitCode = 0 }},
		"PassesInputUnchanged":                {command: func(c *sandbox.Command) { c.Stdin = nil }},
		"StopsAtTheOutputLimit":               {result: noLimit},
		"KeepsWantedLinesOfAnyAmountOfOutput": {command: func(c *sandbox.Command) { c.Keep = sandbox.KeepEnds }},
		"StopsAtTheMemoryLimit":               {spec: func(s *sandbox.Spec) { s.Limits = sandbox.Limits{} }, command: briefly},
		"StopsAtTheProcessLimit":              {spec: func(s *sandbox.Spec) { s.Limits = sandbox.Limits{} }, command: briefly},
		"StopsAtTheDiskLimit":                 {spec: func(s *sandbox.Spec) { s.Limits = sandbox.Limits{} }, command: briefly},
		"BoundsSharedMemory":                  {spec: func(s *sandbox.Spec) { s.Limits = sandbox.Limits{} }, command: briefly},
		"DestroyEndsEverything":               {idleDestroy: true},
		"RemoveEndsEverything":                {idleRemove: true},
		"RunsAServiceApart": {command: func(c *sandbox.Command) {
			if c.Service != nil {
				c.Service.Hidden = nil
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := &witness{TB: t}
			tried := &trial{TB: seen, provider: newBroken(t, f)}
			var running sync.WaitGroup
			running.Go(func() { checks()[slices.IndexFunc(checks(), func(c check) bool { return c.name == name })].run(tried) })
			running.Wait()
			if seen.complaint == "" || strings.Contains(seen.complaint, "did not start") {
				t.Errorf("the check did not catch the flaw: %q", seen.complaint)
			}
			t.Log(seen.complaint)
		})
	}
}

func briefly(c *sandbox.Command) { c.Timeout = 700 * time.Millisecond }

// witness takes down a check's first failure in place of failing.
type witness struct {
	testing.TB
	complaint string
}

func (w *witness) Errorf(format string, args ...any) {
	w.complaint = cmp.Or(w.complaint, fmt.Sprintf(format, args...))
}

func (w *witness) Fatalf(format string, args ...any) {
	w.Errorf(format, args...)
	runtime.Goexit()
}

type broken struct {
	sandbox.Provider
	flaw
	t *testing.T
}

func newBroken(t *testing.T, f flaw) broken {
	dir, err := os.MkdirTemp("", "broken")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Remove(dir) })
	options := bwrap.Options{CacheDir: dir}
	if f.options != "" {
		options.Program = dir + "/flawed"
		script := fmt.Sprintf("#!/bin/sh\nsed -z '%s' <&3 >%s/options$$ && exec bwrap \"$@\" 3<%[2]s/options$$", f.options, dir)
		// Written by another process, so that no fork of ours holds it open when it is run.
		if err := exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, options.Program, script).Run(); err != nil {
			t.Fatal(err)
		}
	}
	sound, err := bwrap.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return broken{sound, f, t}
}

func apply[T any](change func(*T), value *T) {
	if change != nil {
		change(value)
	}
}

func (b broken) Prepare(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
	apply(b.recipe, &recipe)
	return b.Provider.Prepare(ctx, recipe, progress)
}

func (b broken) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	apply(b.spec, &spec)
	box, err := b.Provider.Create(ctx, spec)
	if err != nil {
		b.t.Errorf("the flaw broke more than it should: %v", err)
		return nil, err
	}
	b.t.Cleanup(func() { _ = box.Destroy(context.Background()) })
	return brokenBox{box, b.flaw}, nil
}

func (b broken) Remove(ctx context.Context, id string) error {
	if b.idleRemove {
		return nil
	}
	return b.Provider.Remove(ctx, id)
}

type brokenBox struct {
	sandbox.Sandbox
	flaw
}

func (b brokenBox) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	apply(b.command, &cmd)
	result, err := b.Sandbox.Exec(ctx, cmd)
	apply(b.result, &result)
	return result, err
}

func (b brokenBox) Destroy(ctx context.Context) error {
	if b.idleDestroy {
		return nil
	}
	return b.Sandbox.Destroy(ctx)
}
