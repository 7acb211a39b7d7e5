// Package javascript runs tests written for Node's own test runner, one file to a process.
package javascript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Runner is the language.Runner for one JavaScript or TypeScript tree.
type Runner struct {
	stage.Preparation
	manifest manifest
	script   testScript
	build    [][]string
}

var _ language.Runner = (*Runner)(nil)

// manifest is package.json.
type manifest struct {
	Name, Main                                          string
	Exports, Workspaces                                 json.RawMessage
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]any
}

// NewRunner reads the base's package.json, if it has one.
func (Language) NewRunner(base *tree.Tree, cfg *config.Config) (language.Runner, error) {
	r := &Runner{}
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimPrefix(stage.Text(base, "package.json"), "\uFEFF"), "{}")), &r.manifest); err != nil {
		return nil, fmt.Errorf("package.json cannot be read: %w", err)
	}
	r.Preparation = stage.Preparation{Base: base, Config: cfg, Commands: cfg.Prepare, Tools: []string{"node"}}
	if r.Commands == nil && !base.HasDir("node_modules") &&
		len(r.manifest.Dependencies)+len(r.manifest.DevDependencies)+len(r.manifest.OptionalDependencies)+len(r.manifest.Workspaces) > 0 {
		r.Commands = [][]string{npmInstall(base, cfg.InstallScripts)}
	}
	r.script = readTestScript(r.manifest.Scripts)
	if cfg.Test.Args != nil {
		r.script.flags = cfg.Test.Args
	}
	if cfg.Test.Files != nil {
		r.script.patterns = cfg.Test.Files
	}
	if r.build = cfg.Build; r.build == nil && r.needsBuild() {
		r.build = [][]string{{"npm", "run", "--silent", "build"}}
	}
	if len(r.Commands)+len(r.build) > 0 {
		r.Tools = append(r.Tools, "npm")
	}
	return r, nil
}

// needsBuild reports whether the tests use what the project's build script makes.
func (r *Runner) needsBuild() bool {
	if r.manifest.Scripts["build"] == "" {
		return false
	}
	var uses strings.Builder
	fmt.Fprintln(&uses, r.manifest.Main, string(r.manifest.Exports), r.script.patterns)
	for _, name := range r.Base.Paths() {
		if isScript(name) && r.Config.Class(name) == config.Test {
			uses.WriteString(stage.Text(r.Base, name))
		}
	}
	return strings.Contains(r.manifest.Scripts["pretest"]+r.manifest.Scripts["test"], "build") ||
		slices.ContainsFunc([]string{"dist", "build", "lib", "out", "cjs", "esm"}, func(dir string) bool {
			return !r.Base.HasDir(dir) && (strings.Contains(uses.String(), "./"+dir) || strings.HasPrefix(r.manifest.Main, dir+"/") ||
				slices.ContainsFunc(r.script.patterns, func(pattern string) bool { return strings.HasPrefix(pattern, dir) }))
		})
}

// isScript reports whether node could load a file, which a component such as a .vue file is not.
func isScript(name string) bool {
	return isJavaScript(name) && !strings.Contains(components, path.Ext(name))
}

// Recipes gives one snapshot, of node and the project's node_modules.
func (r *Runner) Recipes() []sandbox.Recipe { return []sandbox.Recipe{r.Recipe()} }

// Env implements language.Runner.
func (r *Runner) Env() []string { return append(stage.Env(), r.script.env...) }

// An id is the file, fileSeparator, and the names of the test's suites and its own.
const (
	fileSeparator = "::"
	nameSeparator = " > "
)

// Match accepts a file, or any run of a test's names, alone or after its file and "::". Names may
// be joined by " > " or, as other runners print them, by a space.
func (r *Runner) Match(name, id string) bool {
	file, titles, _ := strings.Cut(id, fileSeparator)
	isFile := func(typed string) bool { return strings.HasSuffix("/"+file, "/"+strings.TrimPrefix(typed, "./")) }
	if typed, rest, ok := strings.Cut(name, fileSeparator); ok && isFile(typed) {
		name = rest
	}
	return isFile(name) || name == strings.ReplaceAll(titles, nameSeparator, " ") ||
		strings.Contains(nameSeparator+titles+nameSeparator, nameSeparator+name+nameSeparator)
}
