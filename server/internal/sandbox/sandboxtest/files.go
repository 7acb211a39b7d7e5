package sandboxtest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var fileChecks = []check{
	{"KeepsFiles", func(t *trial) {
		files := Files{
			"run": "#!/bin/sh\necho ran", "empty": "", "link": "-> run", "-x/ it's\nü ": "\x00\xff",
			strings.Repeat("long/", 40) + "name": "deep",
		}
		box := t.create(sandbox.Spec{Files: files})
		t.wantFiles(box, "/work", files)
		t.want("running a file", Output(t, box, `./link; echo 1 >>empty; touch long/new; echo 2 >/scratch/kept; echo 3 >/tmp/kept; echo 4 >~/kept`), "ran\n")
		t.want("the next command", Output(t, box, `cat empty /scratch/kept /tmp/kept ~/kept`), "1\n2\n3\n4\n")
		t.wantFiles(box, "/scratch/kept", Files{"kept": "2\n"})
		if err := box.Get(t.Context(), "/work/no/such", io.Discard); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Get of a missing path: %v", err)
		}
	}},
	{"ListsFilesAndSeesOneThatWasPutBack", func(t *trial) {
		box := t.create(sandbox.Spec{Files: Files{"a/same": "1", "a/restored": "2", "skipped/file": "3", "link": "-> a"}})
		Output(t, box, "touch /dev/shm/left; cp -p a/restored /tmp/copy")
		list := func(stamps bool) map[string]string {
			found, err := box.List(t.Context(), sandbox.Listing{Dirs: []string{"/work", "/scratch/missing", "/dev/shm"}, Stamps: stamps, Skip: "skipped"})
			t.must(err)
			return found
		}
		// Shared memory need not last from one command to the next.
		shared := strings.ReplaceAll(Output(t, box, "find /dev/shm"), "\n", " ")
		t.want("the paths", strings.Join(slices.Sorted(maps.Keys(list(false))), " "), shared+"/work /work/a /work/a/restored /work/a/same /work/link")
		before := list(true)
		Output(t, box, "sleep 0.02; echo changed >a/restored; cp -p /tmp/copy a/restored")
		after := list(true)
		if before["/work/a/same"] == "" || after["/work/a/same"] != before["/work/a/same"] || after["/work/a/restored"] == before["/work/a/restored"] {
			t.Errorf("the stamps were %q, and then %q", before, after)
		}
	}},
	{"PutReplacesWhatIsInItsWay", func(t *trial) {
		box := t.create(sandbox.Spec{})
		Output(t, box, `mkdir -p was-folder/in locked; echo old >was-file; mkfifo was-fifo; echo kept >kept; ln kept was-hard; ln -s kept was-link
			echo old >locked/file; chmod 000 locked/file locked was-folder/in`)
		files := Files{"was-folder": "1", "was-file/in": "2", "was-fifo": "3", "was-hard": "4", "was-link": "5", "locked/file": "6"}
		t.must(box.Put(t.Context(), "/work", files.Tar()))
		files["kept"] = "kept\n"
		t.wantFiles(box, "/work", files)
	}},
	{"GetSurvivesOddFiles", func(t *trial) {
		box := t.create(sandbox.Spec{Limits: sandbox.Limits{DiskBytes: 16 << 20}})
		Output(t, box, `mkdir -p a/b; echo x >a/b/file; ln a/b/file twin; mkfifo fifo; ln -s loop loop; chmod 000 a/b/file a/b a /work
			dd if=/dev/null of=/scratch/sparse bs=1048576 seek=64`)
		t.wantFiles(box, "/work", Files{"a/b/file": "x\n", "twin": "x\n", "loop": "-> loop"})
		Output(t, box, "chmod 000 /work")
		Output(t, box, "ls twin")
		if err := box.Get(t.Context(), "/scratch/sparse", io.Discard); err == nil {
			t.Errorf("Get wrote out a file that is larger than the disk limit")
		}
	}},
	{"FollowsNoLink", func(t *trial) {
		outside := plant(t)
		box := t.create(sandbox.Spec{Files: Files{"out": "-> " + outside, "in": "-> real", "real/file": "inside", "file": "-> " + outside + "/planted"}})
		t.wantFiles(box, "/work/file", Files{"file": "-> " + outside + "/planted"})
		for _, path := range []string{"/work/out/planted", "/work/in/file", "/work/../etc/passwd", outside + "/planted"} {
			if got, err := Get(t.Context(), box, path); err == nil {
				t.Errorf("Get(%s) gave %.100q", path, got)
			}
		}
		for _, name := range []string{"../escaped", "a/../../escaped", outside + "/escaped"} {
			if err := box.Put(t.Context(), "/work", Files{name: "x"}.Tar()); err == nil {
				t.Errorf("Put took the name %s", name)
			}
		}
		t.must(box.Put(t.Context(), "/work/out", Files{"planted": "changed"}.Tar()))
		t.must(box.Put(t.Context(), "/work", Files{"in/file": "changed"}.Tar()))
		t.wantFiles(box, "/work/real", Files{"file": "inside"})
		wantUntouched(t, outside)
	}},
	{"SharesNothingBetweenSandboxes", func(t *trial) {
		// Large enough for a back end that shares the storage of large trees.
		files := Files{}
		for i := range 600 {
			files[fmt.Sprintf("d%d/f%d", i/300, i)] = "base"
		}
		first, second := t.create(sandbox.Spec{Files: files}), t.create(sandbox.Spec{Files: files})
		Output(t, first, `echo changed >d0/f0; rm -r d1; touch /scratch/mark /tmp/mark /dev/shm/mark`)
		t.must(first.Put(t.Context(), "/work", Files{"d0/f1": "put"}.Tar()))
		t.want("the first", Output(t, first, "cat d0/f0 d0/f1"), "changed\nput")
		changed := maps.Clone(files)
		maps.DeleteFunc(changed, func(name, _ string) bool { return strings.HasPrefix(name, "d1/") })
		changed["d0/f0"], changed["d0/f1"] = "changed\n", "put"
		t.wantFiles(first, "/work", changed)
		t.wantFiles(second, "/work", files)
		t.want("the second", Output(t, second, `ls /scratch/mark /tmp/mark /dev/shm/mark 2>/dev/null; cat d0/f0`), "base")
	}},
}

// plant makes a host folder with one file in it that every user may read and write.
func plant(t *trial) string {
	dir, err := os.MkdirTemp("", "planted")
	t.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	file := filepath.Join(dir, "planted")
	t.must(errors.Join(os.WriteFile(file, []byte(plantedValue), 0o666), os.Chmod(file, 0o666), os.Chmod(dir, 0o777)))
	return dir
}

func wantUntouched(t *trial, planted string) {
	t.Helper()
	entries, _ := os.ReadDir(planted)
	content, _ := os.ReadFile(filepath.Join(planted, "planted"))
	if len(entries) != 1 || string(content) != plantedValue {
		t.Errorf("the host's folder now has %v, and its file %q", entries, content)
	}
}
