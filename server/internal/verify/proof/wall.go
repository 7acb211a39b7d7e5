package proof

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Wall gives the SHA-256 of every file of the base that judges a patch.
func Wall(subject *target.Target, reproducer *pb.Reproducer) map[string]string {
	subject = subject.Closed()
	own := map[string]bool{}
	for _, file := range reproducer.GetFiles() {
		// The tests inside a source file are guarded one by one.
		own[file.GetPath()] = !subject.HoldsTests(file.GetPath())
	}
	base, wall := subject.Base, map[string]string{}
	for _, name := range base.Paths() {
		if !own[name] && mayChange(subject.Config, subject.Config.Class(name)) {
			continue
		}
		wall[name] = base.Hash(name)
		// What a walled link points to is walled too, unless it is the code under test.
		if base.Mode(name) == tree.Symlink {
			if resolved, ok := base.Resolve(name); ok && base.Has(resolved) && !subject.IsCode(resolved) {
				wall[resolved] = base.Hash(resolved)
			}
		}
	}
	return wall
}

// WallDigest is the SHA-256 of the wall as sha256sum would list it, in path order.
func WallDigest(wall map[string]string) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(wall)) {
		fmt.Fprintf(hash, "%s  %s\n", wall[name], name)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func mayChange(cfg *config.Config, class config.Class) bool {
	return class == config.Source || class == config.Other || class == config.Dependency && cfg.AllowDependencyChanges
}
