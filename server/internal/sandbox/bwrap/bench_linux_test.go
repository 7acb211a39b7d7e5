package bwrap

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// hashed stands for a tree, which knows its digest.
type hashed struct {
	sandboxtest.Files
	digest string
}

func (h hashed) Digest() string { return h.digest }

func sourceTree(files int) hashed {
	tree := sandboxtest.Files{}
	for i := range files {
		tree[fmt.Sprintf("part%d/package%d/file%d.go", i/500, i/20, i)] = strings.Repeat("// A line of source.\n", 100)
	}
	return hashed{tree, tree.Digest()}
}

var nothing = sandbox.Command{Args: []string{"true"}}

// BenchmarkReady times looking up a warm snapshot, creating a sandbox and ending its first command.
func BenchmarkReady(b *testing.B) {
	for _, c := range []struct {
		name     string
		files    int
		overlays bool
	}{{"40 files", 40, true}, {"20000 files", 20_000, true}, {"20000 files copied", 20_000, false}} {
		b.Run(c.name, func(b *testing.B) {
			provider, tree := newProvider(b), sourceTree(c.files)
			provider.noOverlays.Store(!c.overlays)
			ready := func() sandbox.Sandbox {
				snapshot, err := provider.Prepare(b.Context(), sandbox.Recipe{Name: "go", Tools: []string{"go"}}, nil)
				must(b, err)
				box, err := provider.Create(b.Context(), sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}, Files: tree})
				must(b, err)
				_, err = box.Exec(b.Context(), nothing)
				must(b, err)
				return box
			}
			must(b, ready().Destroy(b.Context()))
			for b.Loop() {
				box := ready()
				b.StopTimer()
				must(b, box.Destroy(b.Context()))
				b.StartTimer()
			}
		})
	}
}

func BenchmarkExec(b *testing.B) {
	provider := newProvider(b)
	b.Run("sandbox", func(b *testing.B) {
		box := sandboxtest.Create(b, provider, sandbox.Spec{})
		for b.Loop() {
			_, err := box.Exec(b.Context(), nothing)
			must(b, err)
		}
	})
	b.Run("bare bubblewrap", func(b *testing.B) {
		args := strings.Fields("--unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev /usr/bin/true")
		for b.Loop() {
			must(b, exec.Command(provider.host.bwrap, args...).Run())
		}
	})
}
