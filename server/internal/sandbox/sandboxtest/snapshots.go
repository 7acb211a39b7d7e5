package sandboxtest

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var snapshotChecks = []check{
	{"SnapshotsAreLayeredAndReadOnly", func(t *trial) {
		base := t.prepare(sandbox.Recipe{
			Name: "base", Key: rand.Text(), Tools: []string{"tar"}, Inputs: Files{"input": "one"},
			Steps: []sandbox.Command{Shell("cp input /snapshot/base/file; touch /scratch/litter")},
		})
		top := t.prepare(sandbox.Recipe{
			Name: "top", Parents: []sandbox.Snapshot{base},
			Steps: []sandbox.Command{Shell("! touch /snapshot/base/new && echo $(cat /snapshot/base/file) two >/snapshot/top/file")},
		})
		if !strings.Contains(base.Toolchain, "tar") {
			t.Errorf("the toolchain is %q", base.Toolchain)
		}
		box := t.create(sandbox.Spec{Snapshots: []sandbox.Snapshot{base, top}})
		script := `exec 2>/dev/null; echo changed >/snapshot/top/file; rm /snapshot/base/file; cat /snapshot/*/file; ls /work; ls /scratch/litter; true`
		t.want("the snapshots", Output(t, box, script), "oneone two\n")
	}},
	{"SnapshotsAreBuiltOnce", func(t *trial) {
		recipe := sandbox.Recipe{Name: "once", Key: rand.Text(), Steps: []sandbox.Command{Shell("echo marked-step")}}
		var builds atomic.Int32
		prepare := func() {
			_, err := t.provider.Prepare(t.Context(), recipe, func(line string) {
				if strings.Contains(line, "marked-step") {
					builds.Add(1)
				}
			})
			if err != nil {
				t.Errorf("%v", err)
			}
		}
		var all sync.WaitGroup
		for range 3 {
			all.Go(prepare)
		}
		all.Wait()
		prepare()
		recipe.Key += "changed"
		prepare()
		if builds.Load() != 2 {
			t.Errorf("two keys were built %d times", builds.Load())
		}
	}},
	{"FailedSnapshotsAreNotKept", func(t *trial) {
		recipe := sandbox.Recipe{Name: "half", Key: rand.Text(), Steps: []sandbox.Command{Shell("echo try >>/snapshot/half/tries; cat input")}}
		_, err := t.provider.Prepare(t.Context(), recipe, nil)
		if step, ok := errors.AsType[*sandbox.StepError](err); !ok || !strings.Contains(step.Output, "input") {
			t.Fatalf("a failing step gave %v", err)
		}
		recipe.Inputs = Files{"input": ""}
		box := t.create(sandbox.Spec{Snapshots: []sandbox.Snapshot{t.prepare(recipe)}})
		t.want("the second build", Output(t, box, "cat /snapshot/half/tries"), "try\n")
		if _, err := t.provider.Prepare(t.Context(), sandbox.Recipe{Name: "x", Tools: []string{"no-such-tool"}}, nil); !errors.Is(err, sandbox.ErrToolMissing) {
			t.Errorf("a missing tool gave %v", err)
		}
		if _, err := t.provider.Prepare(t.Context(), sandbox.Recipe{Name: "../x"}, nil); err == nil {
			t.Errorf("a snapshot may be named ../x")
		}
	}},
	{"OnlyRegistryStepsHaveANetwork", func(t *trial) {
		address := listen(t)
		var snapshots []sandbox.Snapshot
		for _, name := range []string{"online", "offline"} {
			snapshots = append(snapshots, t.prepare(sandbox.Recipe{
				Name: name, Key: rand.Text(), Inputs: t.probe(), Registries: name == "online", Trusted: true,
				Steps: []sandbox.Command{Shell("./probe dial $1 >/snapshot/$2/answer; true", address, name)},
			}))
		}
		box := t.create(sandbox.Spec{Snapshots: snapshots, Files: t.probe()})
		t.want("who got through", Output(t, box, `grep -l reached /snapshot/*/answer; ./probe dial $1; true`, address), "/snapshot/online/answer\n")
	}},
}

func (t *trial) prepare(recipe sandbox.Recipe) sandbox.Snapshot {
	t.Helper()
	snapshot, err := t.provider.Prepare(t.Context(), recipe, nil)
	t.must(err)
	return snapshot
}
