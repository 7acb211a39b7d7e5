package language

import (
	"context"
	"fmt"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Opener is a Tester whose dependencies can be patched in place. Under settings with an Opened
// package, its runner loads that package from the tree, whoever imports it.
type Opener interface {
	// Ecosystem is OSV's name for where its packages come from.
	Ecosystem() string
	// FindPackage reads an installed package from a sandbox that holds files. version may be empty.
	FindPackage(ctx context.Context, box Box, files *tree.Tree, cfg *config.Config, name, version string) (*Dependency, error)
	// OpenPackage returns a tree with the package's source in its Folder.
	OpenPackage(files *tree.Tree, cfg *config.Config, pkg *Dependency) (*tree.Tree, error)
	// DeliverPackage returns a tree whose install gives the patched source in place of the package's.
	// files holds nothing of a patch's. produce builds a snapshot, and returns what is in it.
	DeliverPackage(files *tree.Tree, cfg *config.Config, pkg *Dependency, patched *tree.Tree, produce func(sandbox.Recipe) (*tree.Tree, error)) (*tree.Tree, error)
}

// Dependency is an installed package, with its files.
type Dependency struct {
	config.Package
	Source *tree.Tree
	// InTree says that the repository itself has the source, so that there is nothing to open.
	InTree bool
	// OtherVersions are installed too.
	OtherVersions []string
}

// Unpatchable says why a package cannot be opened, or why a change to one cannot be delivered. It is
// no fault of the harness.
type Unpatchable struct{ error }

// Unpatchablef formats an Unpatchable.
func Unpatchablef(format string, args ...any) error { return Unpatchable{fmt.Errorf(format, args...)} }
