package tree_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	hunk    = "@@ -1,3 +1,3 @@ func f()\n one\n-two\n+2 = two\n three\n"
	gitDiff = "diff --git a/pkg/f.txt b/pkg/f.txt\nindex 4cb29ea..f04eb26 100644\n--- a/pkg/f.txt\n+++ b/pkg/f.txt\n" + hunk
)

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

func broughtPatches() map[string]string {
	return map[string]string{
		"git":                  gitDiff,
		"with a BOM":           "\uFEFF" + gitDiff,
		"saved with CRLF":      crlf(gitDiff),
		"plain, with CRLF":     crlf("--- a/pkg/f.txt\n+++ b/pkg/f.txt\n" + hunk),
		"from PowerShell":      must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(gitDiff))),
		"last newline trimmed": strings.TrimSuffix(gitDiff, "\n"),
		"in a code fence":      "Try this:\n```diff\n" + gitDiff + "```\n",
		"diff -u of a backup":  "--- pkg/f.txt.orig\t2024-01-01 10:00:00 +0100\n+++ pkg/f.txt\t2024-01-01 10:01:00 +0100\n" + hunk,
		"diff -u to a copy":    "--- ./pkg/f.txt\n+++ ./pkg/f.txt.new\n" + hunk,
		"diff -ru":             "diff -ru old/pkg/f.txt new/pkg/f.txt\n--- old/pkg/f.txt\n+++ new/pkg/f.txt\n" + hunk,
		"absolute paths":       "--- /tmp/x/old/pkg/f.txt\n+++ /tmp/x/new/pkg/f.txt\n" + hunk,
		"svn":                  "Index: pkg/f.txt\n=====\n--- pkg/f.txt\t(revision 4)\n+++ pkg/f.txt\t(working copy)\n" + hunk,
		"mnemonic prefixes":    strings.NewReplacer("a/", "i/", "b/", "w/").Replace(gitDiff),
		"from the top folder":  strings.ReplaceAll(gitDiff, "/pkg/", "/services/api/pkg/"),
		"quoted-printable":     "Subject: [PATCH] x\nContent-Transfer-Encoding: quoted-printable\n\n---\n" + strings.Replace(gitDiff, "2 = two", "2 =3D t=\nwo", 1) + "--=20\n2.39\n",
	}
}

func TestPatchesAsPeopleBringThem(t *testing.T) {
	t.Parallel()
	const before, after = "one\ntwo\nthree\n", "one\n2 = two\nthree\n"
	for name, patch := range broughtPatches() {
		got, err := tree.Apply(of("pkg/f.txt", before, "f.txt", before), []byte(patch))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		same(t, name, got, of("pkg/f.txt", after, "f.txt", before))
	}
	same(t, "a converted patch on a CRLF file", must(tree.Apply(of("pkg/f.txt", crlf(before)), []byte(crlf(gitDiff)))), of("pkg/f.txt", crlf(after)))
	same(t, "carriage returns alone", must(tree.Apply(of("pkg/f.txt", before), []byte(strings.ReplaceAll(gitDiff, "\n", "\r")))), of("pkg/f.txt", after))
	const added = "diff -ruN old/new.txt new/new.txt\n--- old/new.txt\t1970-01-01 00:00:00.000000000 +0000\n+++ new/new.txt\t2024-01-01 10:01:00 +0100\n@@ -0,0 +1 @@\n+x\n"
	same(t, "diff -ruN", must(tree.Apply(of("pkg/f.txt", before), []byte(added+broughtPatches()["diff -ru"]))), of("pkg/f.txt", after, "new.txt", "x\n"))
}

func TestRefusedPatches(t *testing.T) {
	t.Parallel()
	base := must(of("pkg/f.txt", "one\ntwo\nthree\n", "pkg/done.txt", "one\n2 = two\nthree\n", "pkg/dos.txt", "one\r\ntwo\r\nthree\r\n",
		"pkg/near.txt", "one \ntwo\nthree\n", "top.txt", "one\ntwo\nthree\n").With(map[string]tree.File{"link": {Data: []byte("/etc"), Mode: tree.Symlink}}))
	to := func(name string) string { return strings.ReplaceAll(gitDiff, "pkg/f.txt", name) }
	create := func(name string) string {
		return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+x\n", name)
	}
	for _, c := range []struct{ patch, want string }{
		{"", "holds no changes"},
		{"just words\n", "holds no changes"},
		{to("pkg/near.txt"), "pkg/near.txt: the hunk at line 1 does not match: the file has no line \"one\""},
		{strings.ReplaceAll("--- a/top.txt\n+++ b/top.txt\n@@ -1 +1 @@\n-one\n+1\n", "\n", " \n"), "end in added spaces"},
		{to("pkg/done.txt"), "already applied"},
		{to("pkg/dos.txt"), "CRLF"},
		{to("pkg/top.txt"), `"pkg/top.txt", which is not in the tree`},
		{to("svc/top.txt") + to("other/top.txt"), "outside svc/"},
		{strings.TrimSuffix(gitDiff, " three\n"), "damaged"},
		{create("top.txt"), "already exists"},
		{"--- a/top.txt\n+++ b/top.txt\n@@ -0,0 +1 @@\n+x\n", "does not match"},
		{"diff --git a/top.txt b/top.txt\ndeleted file mode 100644\n", "more than the patch deletes"},
		{"diff --git a/x.png b/x.png\nindex 1..2 100644\nBinary files a/x.png and b/x.png differ\n", "git diff --binary"},
		{"diff --git a/sub b/sub\nnew file mode 160000\n--- /dev/null\n+++ b/sub\n@@ -0,0 +1 @@\n+Subproject commit 1\n", "submodule"},
		{strings.Repeat("x", tree.MaxPatchBytes+1), "limit of 32 MiB"},
		{strings.Repeat("From x Mon Sep 17 00:00:00 2001\n\n", tree.MaxPatchCommits+5), "limit of 250 commits"},
	} {
		if _, err := tree.Apply(base, []byte(c.patch)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.patch, err, c.want)
		}
	}
	for _, patch := range []string{create("../x"), create("pkg/../../x"), create(".git/hooks/pre-commit"), create("sub/.GIT/config"), create("link/passwd"), to("../top.txt")} {
		if _, err := tree.Apply(base, []byte(patch)); !errors.Is(err, tree.ErrUnsafePath) {
			t.Errorf("%.50q: got %v, want an unsafe path", patch, err)
		}
	}
}

func TestSearchForAHunkIsBounded(t *testing.T) {
	t.Parallel()
	const n = 30_000
	patch := fmt.Sprintf("--- a/f\n+++ b/f\n@@ -5,%d +5,%[1]d @@\n%s-b\n+c\n a\n", n+2, strings.Repeat(" a\n", n))
	if _, err := tree.Apply(of("f", strings.Repeat("a\n", 10*n)), []byte(patch)); err == nil || !strings.Contains(err.Error(), "too far") {
		t.Fatalf("got %v", err)
	}
}

func FuzzApply(f *testing.F) {
	for _, patch := range broughtPatches() {
		f.Add([]byte(patch))
	}
	base := of("pkg/f.txt", "one\ntwo\nthree\n", "bin", "\x00\x01", "gone", "x")
	f.Add([]byte(must(tree.Diff(base, of("pkg/f.txt", "one", "bin", "\x00\x02", "new", ""))).Diff))
	f.Add([]byte("diff --git a/gone b/here\nrename from gone\nrename to here\nold mode 100644\nnew mode 100755\n"))
	f.Fuzz(func(t *testing.T, patch []byte) {
		patched, err := tree.Apply(base, patch)
		if err != nil || patched.Digest() == base.Digest() {
			return
		}
		// Whatever was accepted, the patch derived from it must give the same tree.
		diff := []byte(must(tree.Diff(base, patched)).Diff)
		same(t, "apply", must(tree.Apply(base, diff)), patched)
		same(t, "revert", must(tree.Revert(patched, diff)), base)
	})
}

func FuzzFromTar(f *testing.F) {
	var archive bytes.Buffer
	if err := of("a/b", "x", "c", "").WriteTar(&archive); err != nil {
		f.Fatal(err)
	}
	f.Add(archive.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		files, _ := tree.FromTar(bytes.NewReader(data))
		for _, name := range files.Paths() {
			if strings.HasPrefix(name, "/") || strings.Contains("/"+name+"/", "/../") {
				t.Fatalf("accepted %q", name)
			}
		}
	})
}
