package tree_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestDigestCoversPathsModesAndContent(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for i, files := range []*tree.Tree{
		nil, of("a", ""), of("b", ""), of("a", "x"), of("a", "x\n"), of("a", "x\r\n"), of("a", "x", "b", ""),
		must(tree.New(map[string]tree.File{"a": {Data: []byte("x"), Mode: tree.Executable}})),
		must(tree.New(map[string]tree.File{"a": {Data: []byte("x"), Mode: tree.Symlink}})),
	} {
		if seen[files.Digest()] {
			t.Errorf("tree %d shares a digest", i)
		}
		seen[files.Digest()] = true
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	links := map[string]tree.File{}
	for name, target := range map[string]string{"in": "d/f", "d/up": "..", "out": "../x", "abs": "/etc", "loop": "loop", "sly": "d/up/.."} {
		links[name] = tree.File{Data: []byte(target), Mode: tree.Symlink}
	}
	files := must(of("d/f", "").With(links))
	for name, want := range map[string]string{"in": "d/f", "d/up/in": "d/f", "out": "", "abs/passwd": "", "loop": "", "sly": ""} {
		if got, ok := files.Resolve(name); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}

func TestIgnored(t *testing.T) {
	t.Parallel()
	ignored := tree.Ignored(of(".gitignore", "*.log\r\n/build/\r\n", "-sub/.gitignore", "!keep.log\n", "tracked.log", ""))
	for name, want := range map[string]bool{"a.log": true, "build/x": true, "-sub/a.log": true, "-sub/keep.log": false, "-sub/build/x": false, "tracked.log": false} {
		if ignored(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestFromTar(t *testing.T) {
	t.Parallel()
	read := func(headers ...tar.Header) (*tree.Tree, error) {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, header := range headers {
			if err := w.WriteHeader(&header); err != nil {
				t.Fatal(err)
			}
		}
		return tree.FromTar(&archive)
	}
	got := must(read(tar.Header{Name: "./"}, tar.Header{Name: "./a"}, tar.Header{Name: ".git/config"}, tar.Header{Name: "pipe", Typeflag: tar.TypeFifo},
		tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "./a"}))
	same(t, "files and hard links", got, of("a", "", "b", ""))
	for want, headers := range map[string][]tar.Header{
		"not a plain path": {{Name: "../x"}},
		"hard link":        {{Name: "x", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"not a folder":     {{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "/"}, {Name: "l/x"}},
		"limit of 256 MiB": {{Name: "big", Size: 1 << 40}},
	} {
		if _, err := read(headers...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHunkCanBeLeftOut(t *testing.T) {
	t.Parallel()
	before := of("f", "a\nb\nc\n")
	hunks := tree.Hunks(before, of("f", "A\nb\nc\nd\n", "new", "x\n"))
	if len(hunks) != 3 || hunks[1].OldStart != 4 || hunks[1].OldLines != 0 || !slices.Equal(hunks[1].Added, []string{"d\n"}) {
		t.Fatalf("got %+v", hunks)
	}
	same(t, "without the first", must(tree.ApplyHunks(before, hunks[1:])), of("f", "a\nb\nc\nd\n", "new", "x\n"))
}

func TestALargeChangeGivesASmallDiff(t *testing.T) {
	t.Parallel()
	var before, after strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&before, "line", i)
		if i%100 == 0 {
			after.WriteString("changed ")
		}
		fmt.Fprintln(&after, "line", i)
	}
	if patch := must(tree.Diff(of("f", before.String()), of("f", after.String()))); patch.AddedLines != 500 || patch.RemovedLines != 500 {
		t.Fatalf("got +%d -%d, want 500 of each", patch.AddedLines, patch.RemovedLines)
	}
}

func TestANewBlockIsOneHunk(t *testing.T) {
	t.Parallel()
	block := func(name string) string { return "if " + name + " {\n\treturn err\n}\n" }
	for _, tail := range []string{"", "end\n", block("c") + block("d")} {
		hunks := tree.Hunks(of("f", block("a")+tail), of("f", block("a")+block("b")+tail))
		if len(hunks) != 1 || strings.Join(hunks[0].Added, "") != block("b") {
			t.Errorf("got %+v", hunks)
		}
	}
}
