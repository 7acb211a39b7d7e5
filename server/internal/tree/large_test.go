package tree_test

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestALargeFileIsReadHashedComparedAndArchivedOutsideMemory(t *testing.T) {
	dir, content := t.TempDir(), bytes.Repeat([]byte("fixture\n"), 4*tree.LargeBytes/8)
	if err := os.WriteFile(dir+"/large", content, 0o600); err != nil {
		t.Fatal(err)
	}
	inMemory, _ := tree.New(map[string]tree.File{"large": {Data: content}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read, err := tree.FromDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(read.WriteTar(writer)) }()
	copied, err := tree.FromTar(reader)
	if err != nil || copied.Digest() != inMemory.Digest() || len(tree.Compare(inMemory, copied)) > 0 || !copied.Has("large") {
		t.Fatalf("the copy differs: %v", err)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > tree.LargeBytes {
		t.Errorf("that took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
	if file, _ := copied.File("large"); !bytes.Equal(file.Data, content) {
		t.Error("its content differs")
	}
}
