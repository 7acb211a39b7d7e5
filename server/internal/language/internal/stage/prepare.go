package stage

import (
	"cmp"
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Dir is the snapshot that a target's prepare commands write. They know it as $PREPARED.
const Dir = sandbox.SnapshotDir + "/prepared"

// NodePrograms is where npm puts the programs of a project's dependencies.
const NodePrograms = sandbox.WorkDir + "/node_modules/.bin"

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
	// LockKey, if set, says that the commands are a runner's own and add only node_modules. It is a
	// digest of the files that they read. FetchOnly is then as in sandbox.Recipe.
	LockKey   string
	FetchOnly bool
	// Doing is as in sandbox.Recipe.
	Doing string
	// Edited, if set, is a later snapshot that Furnish takes from instead.
	Edited string
}

// Env points package managers at the snapshot.
func Env() []string {
	return []string{
		"PREPARED=" + Dir,
		"CARGO_HOME=" + Dir + "/cargo",
		"MAVEN_OPTS=-Dmaven.repo.local=" + Dir + "/maven",
		"npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
		"PIP_DISABLE_PIP_VERSION_CHECK=1", "NO_COLOR=1",
	}
}

// NoScripts keeps package managers from running the code of what they install.
func NoScripts() []string {
	return []string{"npm_config_ignore_scripts=true", "YARN_ENABLE_SCRIPTS=false", "YARN_IGNORE_SCRIPTS=true", "PIP_ONLY_BINARY=:all:"}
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
			class := p.Config.Class(name)
			return class == config.Dependency || class == config.Protected || path.Ext(name) == ".tgz" || path.Base(name) == "package.json"
		}).Digest()
	}
	if !recipe.FetchOnly {
		env = append(env, p.Config.Env...)
	}
	recipe.Steps = []sandbox.Command{{Args: []string{"sh", "-c", "find . >/tmp/before-prepare"}}}
	for _, args := range p.Commands {
		if p.Programs != "" {
			args = withPrograms(p.Programs, args)
		}
		recipe.Steps = append(recipe.Steps, sandbox.Command{Args: args, Env: env})
	}
	recipe.Steps = append(recipe.Steps, sandbox.Command{Args: []string{"sh", "-es", keep}, Env: Env(), Stdin: []byte(keepScript)})
	return recipe
}

// fetchers download what a lock file names.
var fetchers = []string{"npm ci", "npm install", "npm rebuild", "yarn install", "pnpm install", "cargo fetch", "cargo vendor", "mkdir"}

func doesMoreThanFetch(args []string) bool {
	return slices.ContainsFunc(projectfile.Commands(args), func(command projectfile.Command) bool {
		words := command.Words
		if words[0] == "mvn" {
			return slices.Contains(words, "install")
		}
		return !slices.Contains(fetchers, words[0]) && !slices.Contains(fetchers, strings.Join(words[:min(len(words), 2)], " "))
	})
}

// Furnish adds to the sandbox's tree whatever the commands added to theirs. It can be repeated.
func (p Preparation) Furnish(ctx context.Context, box language.Box) error {
	if len(p.Commands) == 0 {
		return nil
	}
	env := []string{"PREPARED=" + cmp.Or(p.Edited, Dir), "OPENED="}
	if p.Edited != "" && p.Config.Opened != nil {
		env[1] += p.Config.Opened.Folder
	}
	return must(ctx, box, "adding the prepared files", sandbox.Command{Args: []string{"sh", "-es"}, Env: env, Stdin: []byte(furnishScript)})
}
