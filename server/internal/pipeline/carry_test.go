package pipeline

import (
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestARowIsCarriedIntoTheNewerTestFile(t *testing.T) {
	const old, withRow = "a\nb\nc\nd\ne\nf\n", "a\nrow\nb\nc\nd\ne\nf\n"
	holding := func(content string) *tree.Tree {
		files, err := tree.FromText(map[string]string{"x_test.go": content})
		if err != nil {
			t.Fatal(err)
		}
		return files
	}
	for latest, want := range map[string]string{old: withRow, withRow: withRow, old + "newer\n": withRow + "newer\n", "rewritten\n": ""} {
		got, err := carryFile(&pb.File{Path: "x_test.go", Content: []byte(withRow)}, holding(old), holding(latest))
		if string(got) != want && want != "" || (err != nil) != (want == "") {
			t.Errorf("on %q it gave %q, %v", latest, got, err)
		}
	}
}
