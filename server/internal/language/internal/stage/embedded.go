package stage

import (
	"io/fs"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Embedded returns the scripts that are built into the program. It panics if one has a name that no tree can hold.
func Embedded(scripts fs.FS) *tree.Tree {
	made, err := tree.FromFS(scripts)
	if err != nil {
		panic(err)
	}
	return made
}
