package stage

import (
	"embed"
	"io/fs"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Embedded returns the scripts that are built into the program. It panics if one has a name that no tree can hold.
func Embedded(scripts embed.FS) *tree.Tree {
	files := map[string]tree.File{}
	// Reading embedded files cannot fail.
	_ = fs.WalkDir(scripts, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			data, _ := scripts.ReadFile(name)
			files[name] = tree.File{Data: data}
		}
		return nil
	})
	made, err := tree.New(files)
	if err != nil {
		panic(err)
	}
	return made
}
