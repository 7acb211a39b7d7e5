package tree_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/patchlane/patchlane/server/internal/tree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// of makes a tree from paths and contents in turn.
func of(pairs ...string) *tree.Tree {
	files := map[string]tree.File{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = tree.File{Data: []byte(pair[1])}
	}
	return must(tree.New(files))
}

func same(t *testing.T, what string, got, want *tree.Tree) {
	t.Helper()
	if got.Digest() != want.Digest() {
		change := tree.Compare(want, got)[0]
		t.Fatalf("%s: %q is %+v, want %+v", what, change.Path, change.New, change.Old)
	}
}

func writeDir(t *testing.T, dir string, files *tree.Tree) {
	t.Helper()
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if file.Mode == tree.Symlink {
			err = os.Symlink(string(file.Data), path)
		} else if err == nil {
			err = os.WriteFile(path, file.Data, map[tree.Mode]os.FileMode{tree.Regular: 0o644, tree.Executable: 0o755}[file.Mode])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func tryGit(dir, stdin string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=n", "-c", "user.email=n@example.com"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + os.TempDir()}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %v: %w: %s", args, err, stderr.String())
	}
	return string(out), nil
}

func git(dir string, args ...string) string { return must(tryGit(dir, "", args...)) }

var awkwardLines = []string{
	"a\n", "b\n", "}\n", "\n", "crlf\r\n", "\r\n", "lone\rreturn\n", "-- a/x\n", "++ b/x\n", "@@ -1 +1 @@\r\n", "diff --git a/x b/x\n",
	"\\ No newline at end of file\n", "\tcafé \n", "\uFEFFbom\n", "From me Mon Sep 17 00:00:00 2001\n", "Binary files a and b differ\n",
}

func randomLines(r *rand.Rand, n int) []string {
	lines := make([]string, n)
	for i := range lines {
		if lines[i] = awkwardLines[r.IntN(len(awkwardLines))]; r.IntN(3) == 0 {
			lines[i] = fmt.Sprintln("line", r.IntN(1000))
		}
	}
	return lines
}

func edited(r *rand.Rand, lines []string, edits int) []string {
	lines = slices.Clone(lines)
	for range edits {
		at := r.IntN(len(lines) + 1)
		lines = slices.Replace(lines, at, min(at+r.IntN(3), len(lines)), randomLines(r, r.IntN(3))...)
	}
	return lines
}

func randomFile(r *rand.Rand, lines []string) tree.File {
	file := tree.File{Data: []byte(strings.Join(lines, ""))}
	switch r.IntN(14) {
	case 0:
		file.Mode = tree.Executable
	case 1:
		return tree.File{Data: fmt.Append(nil, "target", r.IntN(3)), Mode: tree.Symlink}
	case 2:
		file.Data = append(file.Data, 0, byte(r.IntN(256)))
	case 3:
		file.Data = append(file.Data, "latin \xe9\n"...)
	case 4:
		file.Data = nil
	case 5, 6:
		file.Data = bytes.TrimSuffix(file.Data, []byte("\n"))
	}
	return file
}

func randomPair(seed uint64) (before, after *tree.Tree) {
	r := rand.New(rand.NewPCG(seed, 1))
	old, now := map[string]tree.File{}, map[string]tree.File{}
	for i := range 24 {
		name := fmt.Sprintf([]string{"f%d", "dir/f%d.go", "a b/c %d.txt", "é/ü%d", `q"uo\te%d`, "tab\t%d", "a/b/%d", "b/%d"}[r.IntN(8)], i)
		lines := randomLines(r, []int{1, 8, 40, 400}[r.IntN(4)])
		old[name], now[name] = randomFile(r, lines), randomFile(r, edited(r, lines, []int{0, 1, 3, 90}[r.IntN(4)]))
		switch r.IntN(10) {
		case 0:
			delete(old, name)
		case 1:
			delete(now, name)
		case 2:
			now["moved/"+name] = now[name]
			delete(now, name)
		case 3:
			now["copied/"+name] = old[name]
		case 4:
			now[name+"/inside"] = now[name]
			delete(now, name)
		}
	}
	return must(tree.New(old)), must(tree.New(now))
}

func TestGitAppliesOurDiffs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		before, after := randomPair(seed)
		patch := must(tree.Diff(before, after))
		if !utf8.ValidString(patch.Diff) {
			t.Fatalf("seed %d: the diff is not UTF-8", seed)
		}
		dir := t.TempDir()
		writeDir(t, dir, before)
		must(tryGit(dir, patch.Diff, "apply", "--whitespace=nowarn"))
		same(t, fmt.Sprint("git apply, seed ", seed), must(tree.FromDir(dir)), after)
	}
}

func TestDiffsAndHunksRoundTrip(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		before, after := randomPair(seed)
		diff := []byte(must(tree.Diff(before, after)).Diff)
		same(t, fmt.Sprint("apply, seed ", seed), must(tree.Apply(before, diff)), after)
		same(t, fmt.Sprint("revert, seed ", seed), must(tree.Revert(after, diff)), before)
		same(t, fmt.Sprint("hunks, seed ", seed), must(tree.ApplyHunks(before, tree.Hunks(before, after))), after)
		var archive bytes.Buffer
		if err := after.WriteTar(&archive); err != nil {
			t.Fatal(err)
		}
		same(t, fmt.Sprint("tar, seed ", seed), must(tree.FromTar(&archive)), after)
	}
}

func TestWeApplyGitsDiffs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		before, after := randomPair(seed)
		middle, _ := randomPair(seed + 100)
		repo := t.TempDir()
		git(repo, "init", "-q")
		for _, files := range []*tree.Tree{before, middle, after} {
			dir := t.TempDir()
			writeDir(t, dir, files)
			git(repo, "--work-tree="+dir, "add", "-A")
			git(repo, "commit", "-q", "-m", "Change\n\n--- not a header\n")
		}
		for _, how := range []string{"diff", "diff -C -C", "diff -U1 --no-renames", "diff -U0", "diff --no-prefix --no-renames", "-c core.quotePath=false diff", "format-patch --stdout"} {
			diff := []byte(git(repo, append(strings.Fields(how), "--binary", "HEAD~2..HEAD")...))
			patched, err := tree.Apply(before, diff)
			if err != nil {
				t.Fatalf("git %s, seed %d: %v", how, seed, err)
			}
			same(t, fmt.Sprint(how, ", seed ", seed), patched, after)
			same(t, fmt.Sprint("reverting ", how, ", seed ", seed), must(tree.Revert(after, diff)), before)
		}
	}
}

// A patch meets a file that has moved on. Git and Apply must agree on whether and where it goes.
func TestOffsetsAgreeWithGit(t *testing.T) {
	t.Parallel()
	applied := 0
	const rounds = 150
	for seed := range uint64(rounds) {
		r := rand.New(rand.NewPCG(seed, 2))
		lines := slices.Repeat(randomLines(r, 12), 1+r.IntN(3))
		patch := must(tree.Diff(of("f", strings.Join(lines, "")), of("f", strings.Join(edited(r, lines, 2), ""))))
		drifted, dir := of("f", strings.Join(edited(r, lines, 2), "")), t.TempDir()
		writeDir(t, dir, drifted)
		_, gitErr := tryGit(dir, patch.Diff, "apply", "--whitespace=nowarn")
		got, err := tree.Apply(drifted, []byte(patch.Diff))
		if (err == nil) != (gitErr == nil) {
			t.Fatalf("seed %d: Apply says %v and git says %v", seed, err, gitErr)
		}
		if err == nil {
			applied++
			same(t, fmt.Sprint("seed ", seed), got, must(tree.FromDir(dir)))
		}
	}
	if applied < rounds/10 || applied > rounds*9/10 {
		t.Fatalf("%d of %d applied, so one outcome is barely tested", applied, rounds)
	}
}

func TestRerootedDiffAppliesInASubfolder(t *testing.T) {
	t.Parallel()
	before, after := of("x.go", "old\n"), of("x.go", "new\n", "y.go", "")
	repo := t.TempDir()
	git(repo, "init", "-q")
	writeDir(t, repo+"/my svc", before)
	diff := must(tree.Reroot(must(tree.Diff(before, after)).Diff, "my svc"))
	must(tryGit(repo+"/my svc", diff, "apply"))
	same(t, "git apply", must(tree.FromDir(repo+"/my svc")), after)
	same(t, "Apply", must(tree.Apply(before, []byte(diff))), after)
}
