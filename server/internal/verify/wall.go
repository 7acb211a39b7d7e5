package verify

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Wall gives the SHA-256 of every file of the base that judges a patch.
func Wall(subject *target.Target, reproducer *pb.Reproducer) map[string]string {
	base, wall := subject.Base, map[string]string{}
	own := setOf(reproducerInputs(base, reproducer))
	for _, name := range base.Paths() {
		if !own[name] && mayChange(subject.Config, name) {
			continue
		}
		wall[name] = base.Hash(name)
		// What a walled link points to is walled too, unless it is the code under test.
		if file, _ := base.File(name); file.Mode == tree.Symlink {
			if resolved, ok := base.Resolve(name); ok && base.Has(resolved) && !isCode(resolved) {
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

func mayChange(cfg *config.Config, name string) bool {
	class := cfg.Class(name)
	return class == config.Source || class == config.Other || class == config.Dependency && cfg.AllowDependencyChanges
}

var (
	shellSeparator = regexp.MustCompile(`[\s;&|<>()'"=@]+`)
	harnessName    = regexp.MustCompile(`(?i)repro|poc|crash|exploit|fuzz|harness`)
)

// reproducerInputs lists the reproducer's own files, and the scripts and data that its commands
// name. Code that they name is what is under test, unless its name says otherwise.
func reproducerInputs(base *tree.Tree, reproducer *pb.Reproducer) []string {
	var names []string
	for _, file := range reproducer.GetFiles() {
		names = append(names, file.GetPath())
	}
	command, exchange := reproducer.GetCommand(), reproducer.GetHttp()
	for _, arg := range slices.Concat(command.GetBuild(), command.GetRun(), exchange.GetBuild()) {
		for _, word := range append(shellSeparator.Split(arg, -1), arg) {
			name := path.Clean(strings.TrimPrefix(word, sandbox.WorkDir+"/"))
			if base.Has(name) && (!isCode(name) || harnessName.MatchString(name)) {
				names = append(names, name)
			}
		}
	}
	return names
}
