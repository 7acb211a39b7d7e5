package source_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// folder runs a shell script in a new folder with an awkward name. `put PATH TEXT` writes a file,
// and `save SUBJECT` commits everything.
func folder(t testing.TB, script string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my projéct")
	cmd := exec.Command("sh", "-ec", `mkdir "$0"; cd "$0"
put() { mkdir -p "$(dirname "$1")"; printf "${2:-x}" >"$1"; }
save() { git add -A; git commit -q -m "$1"; }
`+script, dir)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=n", "GIT_AUTHOR_EMAIL=n@example.com", "GIT_COMMITTER_NAME=n",
		"GIT_COMMITTER_EMAIL=n@example.com", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_NOSYSTEM=1",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func pin(t testing.TB, s source.Source) *source.Pinned {
	t.Helper()
	pinned, err := s.Pin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return pinned
}

func holds(t *testing.T, files *tree.Tree, want string) {
	t.Helper()
	if got := strings.Join(files.Paths(), ", "); got != want {
		t.Errorf("the tree holds %q, want %q", got, want)
	}
}

func content(files *tree.Tree, name string) string {
	file, _ := files.File(name)
	return string(file.Data)
}

func TestWorkingTree(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q; put .gitignore '*.log\n'; put a old; put gone; put was/folder; put kept.log; git add -f kept.log; save one
put a new; rm gone; put "new é"; put secret.log; put .env; put node_modules/x/y; put private; echo private >.git/info/exclude
rm -r was; put ../outside/folder secret; ln -s ../outside was; mkfifo pipe; git worktree add -q .trees/other`)
	pinned := pin(t, source.Source{Path: dir})
	holds(t, pinned.Tree, ".gitignore, a, kept.log, new é, was")
	if content(pinned.Tree, "a") != "new" || !pinned.Dirty || len(pinned.Commit) != 40 {
		t.Errorf("got %+v", pinned)
	}
	worktree := pin(t, source.Source{Path: dir + "/.trees/other"})
	if committed := pin(t, source.Source{Path: dir, Ref: "HEAD"}); worktree.Dirty || worktree.Tree.Digest() != committed.Tree.Digest() {
		t.Errorf("a fresh worktree differs from its commit: %v", worktree.Tree.Paths())
	}
}

func TestFoldersThatGitDoesNotTrack(t *testing.T) {
	t.Parallel()
	const files = `put p/.gitignore 'out/\n'; put p/a; put p/out/b; put p/.env; put p/.env.example; put p/sub/.gitignore c; put p/sub/c; put p/__pycache__/a.pyc; put p/c`
	for _, before := range []string{"", "git init -q;", "git init -q; put .gitignore p; save one;"} {
		s := source.Source{Path: folder(t, before+files) + "/p"}
		pinned := pin(t, s)
		holds(t, pinned.Tree, ".env.example, .gitignore, a, c, sub/.gitignore")
		if history, err := s.History(t.Context(), pinned.Commit); history != nil || err != nil {
			t.Errorf("after %q: history is %v, %v", before, history, err)
		}
	}
}

func TestSubfolderWithASubmodule(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q ../lib; (cd ../lib; put l one; save one)
git init -q; put top; put '[svc]/a'; git submodule -q add ../lib '[svc]/lib'; save one; put top 2; save two`)
	for _, s := range []source.Source{{Path: dir + "/[svc]"}, {Path: dir, Subdir: "[svc]/", Ref: "HEAD"}} {
		pinned := pin(t, s)
		if holds(t, pinned.Tree, "a, lib/l"); pinned.Dirty || pinned.Prefix != "[svc]" {
			t.Errorf("got %+v", pinned)
		}
	}
}

func TestNothingOfTheRepositoryRuns(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q; put a '$Id$ $Format:%%H$\r\nb\n'; save one; put b
put .gitattributes '* filter=x diff=x text eol=crlf ident export-subst export-ignore\n'; git add .gitattributes b; git commit -qm two
put ../trap "#!/bin/sh\ntouch '$PWD/../sprung'\n"; chmod +x ../trap
for key in core.fsmonitor filter.x.clean filter.x.smudge filter.x.process diff.x.textconv diff.external gpg.program core.pager; do git config $key ../trap; done
git config log.showSignature true; git config core.autocrlf true
for hook in post-index-change post-checkout reference-transaction; do cp ../trap .git/hooks/$hook; done; touch a`)
	for _, s := range []source.Source{{Path: dir}, {Path: dir, Ref: "HEAD"}, {GitURL: dir, CacheDir: t.TempDir()}} {
		pinned := pin(t, s)
		if got := content(pinned.Tree, "a"); got != "$Id$ $Format:%H$\r\nb\n" {
			t.Errorf("the bytes became %q", got)
		}
		history, err := s.History(t.Context(), pinned.Commit)
		if err != nil {
			t.Fatal(err)
		}
		if commits, err := history.Commits(t.Context(), 10); err != nil || len(commits) != 2 || commits[0].Subject != "two" {
			t.Errorf("got %v, %v", commits, err)
		}
	}
	if _, err := os.Stat(dir + "/../sprung"); err == nil {
		t.Error("a program of the repository ran")
	}
}

func TestHeldOutIsInNoTree(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q; put a; put hidden/t; put extra/u; save before
put old/t; put patchlane.yaml 'held_out: old'; save earlier; rm -r old; put patchlane.yaml 'held_out: ./hidden/'; save now; git tag now; put a fixed; save fix`)
	s := source.Source{Path: dir, Ref: "now", HeldOut: dir + "/extra"}
	pinned := pin(t, s)
	holds(t, pinned.Tree, "a, patchlane.yaml")
	holds(t, pinned.HeldOut, "t, u")
	history, err := s.History(t.Context(), pinned.Commit)
	if err != nil {
		t.Fatal(err)
	}
	for rev, want := range map[string]string{"now~2": "a", "now~1": "a, patchlane.yaml"} {
		files, err := history.Tree(t.Context(), rev)
		if holds(t, files, want); err != nil {
			t.Error(err)
		}
	}
	if _, err := history.Tree(t.Context(), "HEAD"); err == nil {
		t.Error("history shows a later commit")
	}
	parent, head, err := s.Range(t.Context(), "HEAD")
	if holds(t, head, "a, patchlane.yaml"); err != nil || parent != pinned.Commit {
		t.Errorf("got %s, %v", parent, err)
	}
}

func TestUncommittedConfigurationServesOldCommits(t *testing.T) {
	t.Parallel()
	pinned := pin(t, source.Source{Ref: "HEAD", Path: folder(t, `git init -q; put a; save one; put patchlane.yaml 'held_out: h'; put h/t`)})
	if holds(t, pinned.HeldOut, "t"); string(pinned.Config) != "held_out: h" {
		t.Errorf("got %q", pinned.Config)
	}
}

func TestARangeStartsWhereItsBranchLeft(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q -b main; put a; save one; git tag fork; put later; save two; git checkout -q -b fix fork; put b; save three; put c; save four`)
	for _, rev := range []string{"main..fix", "main...fix", "main..", "fix~2..fix"} {
		parent, head, err := source.Source{Path: dir}.Range(t.Context(), rev)
		if holds(t, head, "a, b, c"); err != nil || parent != pin(t, source.Source{Path: dir, Ref: "fork"}).Commit {
			t.Errorf("%s: got %s, %v", rev, parent, err)
		}
	}
	for rev, want := range map[string]string{"fork": "no parent", "fix..fork": "no commits", "nope": "no such commit", "--all": "no such commit", "^fix": "no such commit"} {
		if _, _, err := (source.Source{Path: dir}).Range(t.Context(), rev); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rev, err, want)
		}
	}
}

func TestAMirrorFollowsItsRemote(t *testing.T) {
	t.Parallel()
	dir := folder(t, `git init -q -b trunk; put a; save one; git checkout -q -b next; put b; save two; git update-ref refs/pull/1/head next; git checkout -q trunk`)
	s := source.Source{GitURL: "file://" + dir, CacheDir: t.TempDir()}
	first := pin(t, s)
	holds(t, first.Tree, "a")
	holds(t, pin(t, source.Source{GitURL: s.GitURL, CacheDir: s.CacheDir, Ref: "refs/pull/1/head"}).Tree, "a, b")
	folder(t, fmt.Sprintf(`cd '%s'; put c; save three`, dir))
	holds(t, pin(t, s).Tree, "a, c")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	s.Ref = first.Commit
	holds(t, pin(t, s).Tree, "a")
}

func TestBadSources(t *testing.T) {
	t.Parallel()
	dir := folder(t, `put a; mkdir empty; put link/patchlane.yaml 'held_out: h'; put elsewhere/t; ln -s ../elsewhere link/h`)
	for _, c := range []struct {
		source source.Source
		want   string
	}{
		{source.Source{Path: dir + "/nope"}, "there is no folder"},
		{source.Source{Path: dir + "/a"}, "not a folder"},
		{source.Source{Path: dir + "/empty"}, "holds no files"},
		{source.Source{Path: dir, Ref: "main"}, "not in a git repository"},
		{source.Source{Path: dir, Subdir: "../x"}, "unsafe path"},
		{source.Source{Path: dir, HeldOut: "empty"}, "holds no files"},
		{source.Source{Path: dir, HeldOut: dir}, "the whole project"},
		{source.Source{Path: dir + "/link"}, "held-out folder h is missing"},
		{source.Source{GitURL: "nosuch://user:hunter2@repo", CacheDir: t.TempDir()}, "nosuch://repo"},
	} {
		if _, err := c.source.Pin(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", c.source, err, c.want)
		}
	}
}

// BenchmarkPin pins and hashes 20,000 files of 2 KiB, beside git exporting the same commit.
func BenchmarkPin(b *testing.B) {
	dir := folder(b, `git init -q; git config gc.auto 0; for d in $(seq 200); do mkdir $d; seq ${d}00000 ${d}22799 | split -l 228 - $d/; done; save one; git gc -q`)
	for name, ref := range map[string]string{"working tree": "", "commit": "HEAD"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				pin(b, source.Source{Path: dir, Ref: ref}).Tree.Digest()
			}
		})
	}
	b.Run("git archive and sha256sum", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("sh", "-c", `git -C "$0" archive HEAD | sha256sum`, dir).Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
