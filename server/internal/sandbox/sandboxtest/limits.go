package sandboxtest

import (
	"fmt"
	"regexp"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Each script passes its limit by a bounded amount, so a back end with no limits harms nothing.
var limitChecks = []check{
	{"StopsAtTheTimeLimit", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{Time: time.Second}})
		cmd := Shell(`trap '' TERM; echo before; sleep 20; echo after`)
		cmd.Timeout = 0
		t.want("the output so far", string(t.wantStopped(box, cmd, sandbox.LimitTime).Stdout), "before\n")
	}},
	{"StopsAtTheOutputLimit", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{OutputBytes: 100_000}})
		if got := Output(t, box, `head -c 100000 /dev/zero`); len(got) != 100_000 {
			t.Errorf("got %d bytes of output that just fits", len(got))
		}
		r := t.wantStopped(box, Shell(`head -c 60000 /dev/zero; head -c 60000 /dev/zero >&2`), sandbox.LimitOutput)
		if kept := len(r.Stdout) + len(r.Stderr); kept != 100_000 {
			t.Errorf("kept %d bytes", kept)
		}
		t.wantStopped(box, Shell(`head -c 9000000 /dev/zero; sleep 3600`), sandbox.LimitOutput)
	}},
	{"KeepsWantedLinesOfAnyAmountOfOutput", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{OutputBytes: 1 << 20}})
		cmd := Shell(`noise() { head -c 2000000 /dev/zero; echo; }; echo first; noise; echo wanted; noise; printf last; { noise; printf end; } >&2`)
		cmd.Keep = func(line []byte) bool { return string(line) == "wanted\n" }
		r := t.exec(box, cmd)
		words := regexp.MustCompile(`first|wanted|last|cut|end`).FindAllString(string(r.Stdout)+string(r.Stderr), -1)
		t.want("what was kept", fmt.Sprint(r.ExitCode, r.Exceeded, words), "0[first cut wanted cut last cut end]")
	}},
	{"StopsAtTheMemoryLimit", func(t *trial) {
		box := t.create(sandbox.Spec{Files: t.probe(), Limits: sandbox.Limits{MemoryBytes: 64 << 20}})
		t.wantStopped(box, Shell(`./probe hog 200`), sandbox.LimitMemory)
		Output(t, box, "true")
	}},
	{"StopsAtTheProcessLimit", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{Processes: 40}})
		t.wantStopped(box, Shell(`i=0; while [ $i -lt 70 ]; do sleep 3600 & i=$((i+1)); done; wait`), sandbox.LimitProcesses)
		Output(t, box, "true")
	}},
	{"StopsAtTheDiskLimit", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{DiskBytes: 8 << 20}})
		t.wantStopped(box, Shell(`for dir in /work /scratch /tmp; do head -c 3500000 /dev/zero >$dir/fill; done; sleep 3600`), sandbox.LimitDisk)
		if err := box.Put(t.Context(), "/work", Files{"big": string(make([]byte, 9<<20))}.Tar()); err == nil {
			t.Errorf("Put took more than the disk limit")
		}
	}},
	{"BoundsSharedMemory", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{DiskBytes: 8 << 20}})
		r := t.exec(box, Shell(`head -c 20000000 /dev/zero >/dev/shm/fill && sleep 3600`))
		if r.ExitCode == 0 || r.Exceeded == sandbox.LimitTime {
			t.Errorf("/dev/shm took more than the disk limit")
		}
	}},
}

func (t *trial) wantStopped(box sandbox.Sandbox, cmd sandbox.Command, limit sandbox.Limit) sandbox.Result {
	t.Helper()
	r := t.exec(box, cmd)
	if r.Exceeded != limit || r.ExitCode == 0 {
		t.Errorf("want the %s limit; got %q with status %d: %.200s", limit, r.Exceeded, r.ExitCode, r.Stderr)
	}
	return r
}
