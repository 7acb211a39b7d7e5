package scenario

import (
	"fmt"
	"os"
	"path/filepath"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Exported says where Export put a scenario's parts.
type Exported struct {
	Project string   `json:"project"`
	HeldOut string   `json:"heldOut"`
	Fix     string   `json:"fix"`
	Tests   []string `json:"tests"`
}

// Export writes the broken bank, its held-out files and the correct fix side by side, in a
// folder that is new or empty.
func Export(bugs *pb.Scenario, dir string) (*Exported, error) {
	catalog, err := Builtin()
	if err != nil {
		return nil, err
	}
	built, err := catalog.Build(bugs)
	if err != nil {
		return nil, input.Bad(err)
	}
	fix, err := tree.Diff(built.Tree, built.Fixed)
	if err != nil {
		return nil, err
	}
	if present, _ := os.ReadDir(dir); len(present) > 0 {
		return nil, input.Bad(fmt.Errorf("%s is not empty", dir))
	}
	exported := &Exported{
		Project: filepath.Join(dir, "project"), HeldOut: filepath.Join(dir, "held-out"), Fix: filepath.Join(dir, "fix.patch"),
		Tests: built.Finding.GetReproducer().GetTests().GetNames(),
	}
	files := map[string][]byte{exported.Fix: []byte(fix.GetDiff())}
	for folder, content := range map[string]*tree.Tree{exported.Project: built.Tree, exported.HeldOut: built.HeldOut} {
		for _, name := range content.Paths() {
			file, _ := content.File(name)
			files[filepath.Join(folder, name)] = file.Data
		}
	}
	for name, data := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return nil, input.Bad(err)
		}
		if err := os.WriteFile(name, data, 0o644); err != nil {
			return nil, err
		}
	}
	return exported, nil
}
