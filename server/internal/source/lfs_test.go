package source_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/source"
)

func TestACommitsLFSFilesHaveTheirContentOrAreNamed(t *testing.T) {
	needs.Program(t, "git-lfs")
	dir := folder(t, `git init -q; git lfs install --local; git lfs track '*.bin'; put p/data.bin old; git lfs pointer --file=p/data.bin >p/pointer.txt; save one
put p/data.bin new; save two`)
	for want, s := range map[string]source.Source{
		"old": {Path: dir + "/p", Ref: "HEAD~"},
		"new": {GitURL: "file://" + dir, Subdir: "p", CacheDir: t.TempDir()},
	} {
		if files := pin(t, s).Tree; content(files, "data.bin") != want || !strings.HasPrefix(content(files, "pointer.txt"), "version ") {
			t.Errorf("%+v has %q and %q", s, content(files, "data.bin"), content(files, "pointer.txt"))
		}
	}
	if pin(t, source.Source{Path: dir}).Dirty {
		t.Error("a clean checkout differs from its commit")
	}
	if err := os.RemoveAll(dir + "/.git/lfs"); err != nil {
		t.Fatal(err)
	}
	head := source.Source{Path: dir, Ref: "HEAD"}
	if _, err := head.Pin(t.Context()); err == nil || !strings.Contains(err.Error(), "p/data.bin is in Git LFS") {
		t.Errorf("missing content gave %v", err)
	}
	t.Setenv("GIT_LFS_SKIP_SMUDGE", "1")
	if got := content(pin(t, head).Tree, "p/data.bin"); !strings.HasPrefix(got, "version ") {
		t.Errorf("want the pointer, got %q", got)
	}
}

func TestACheckoutsIgnoredFilesAreListed(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q; put .gitignore '.env\ngen/\n'; put p/a; save one; put p/.env; put p/gen/api.py; put p/node_modules/a/b`)
	if got := fmt.Sprint(source.Source{Path: dir + "/p"}.LeftOut(t.Context())); got != "[.env gen/api.py]" {
		t.Errorf("got %s", got)
	}
}
