package stage

import (
	"cmp"
	"context"
	_ "embed"
	"path"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Dir is the snapshot that a target's prepare commands write. They know it as $PREPARED.
const Dir = sandbox.SnapshotDir + "/prepared"

var (
	//go:embed keep.sh
	keepScript string
	//go:embed furnish.sh
	furnishScript string
)

// Preparation is the commands that fetch a target's dependencies or set it up.
type Preparation struct {
	Base     *tree.Tree
	Config   *config.Config
	Commands [][]string
	// Tools and Env are the runner's. Programs lists folders that go before the commands' PATH.
	Tools, Env []string
	Programs   string
	// LockKey, if set, says that the commands are a runner's own and add only installed packages. It is a
	// digest of the files that they read. FetchOnly is then as in sandbox.Recipe.
	LockKey   string
	FetchOnly bool
	// Doing is as in sandbox.Recipe.
	Doing string
	// Edited, if set, is a later snapshot that Furnish takes from instead.
	Edited string
}

// Recipe gives the snapshot of the target's tools and of what the commands leave behind.
func (p Preparation) Recipe() sandbox.Recipe {
	recipe := sandbox.Recipe{Name: path.Base(Dir), Doing: p.Doing, Image: p.Config.Image}
	for _, tool := range slices.Concat(p.Tools, p.Config.Tools) {
		if !slices.Contains(recipe.Tools, tool) {
			recipe.Tools = append(recipe.Tools, tool)
		}
	}
	if len(p.Commands) == 0 {
		return recipe
	}
	env := slices.Concat(Env(), p.Env)
	if !p.Config.InstallScripts {
		env = append(env, NoScripts()...)
	}
	keep := "everything"
	recipe.Inputs, recipe.Key, recipe.Registries = p.Base, p.Base.Digest(), true
	if p.LockKey != "" {
		keep, recipe.Key, recipe.FetchOnly = "dependencies", p.LockKey, p.FetchOnly
	} else if !slices.ContainsFunc(p.Commands, doesMoreThanFetch) {
		// Source decides nothing of what is kept, so one snapshot serves every commit with these lock files.
		keep = "dependencies"
		recipe.Key = p.Base.Filter(func(name string) bool {
			return p.Config.Class(name).IsSetup() || isReadToFetch(path.Base(name))
		}).Digest()
	}
	if !recipe.FetchOnly {
		env = append(env, p.Config.Env...)
	}
	recipe.Steps = []sandbox.Command{{Args: []string{"sh", "-c", "find . >/tmp/before-prepare"}}}
	for _, args := range p.Commands {
		if p.Programs != "" {
			args = WithPrograms(p.Programs, args)
		}
		recipe.Steps = append(recipe.Steps, sandbox.Command{Args: args, Env: env})
	}
	recipe.Steps = append(recipe.Steps, sandbox.Command{Args: []string{"sh", "-es", keep}, Env: append(Env(), namesEnv()...), Stdin: []byte(keepScript + tidyScript())})
	return recipe
}

// Furnish adds to the sandbox's tree whatever the commands added to theirs. It can be repeated.
func (p Preparation) Furnish(ctx context.Context, box language.Box) error {
	if len(p.Commands) == 0 {
		return nil
	}
	opened := ""
	if p.Edited != "" && p.Config.Opened != nil {
		opened = p.Config.Opened.Folder
	}
	env := append(namesEnv(), "PREPARED="+cmp.Or(p.Edited, Dir), "OPENED="+opened)
	return must(ctx, box, "adding the prepared files", sandbox.Command{Args: []string{"sh", "-es"}, Env: env, Stdin: []byte(furnishScript)})
}
