package javascript

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	languageName = "javascript"
	runnerName   = "node"
	components   = ".vue .svelte"
)

var conventions = &config.Conventions{
	Name: languageName, Extensions: ".js .mjs .cjs .jsx .ts .mts .cts .tsx " + components, Runners: []string{runnerName},
	Manifests: "package.json",
	RunnerFiles: `jest.config.* vitest.config.* vitest.workspace.* karma.conf.* ava.config.* playwright.config.* .mocharc* mocha.opts
		.taprc node.config.json`,
	BuildFiles:      "tsconfig*.json jsconfig.json babel.config.* binding.gyp gulpfile.* gruntfile.* pnpm-workspace.yaml",
	DependencyFiles: "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb",
	InstalledFolder: "node_modules",
	DataFolders:     "__snapshots__ __fixtures__",
	Programs:        map[string]string{"node": "node", "npm": "node npm", "npx": "node npx", "yarn": "node yarn", "pnpm": "node pnpm"},
	RunsScript:      "node tsx ts-node -r --require --import --loader --test-reporter",
	RunsTests:       "--test mocha _mocha tape ava borp",
	IsTest:          isTest,
	IsConfiguration: isConfiguration,
	FindTests:       findTests,
	FollowImports:   followImports,
}

func isJavaScript(name string) bool { return config.ConventionsOf(name).Name == languageName }

func isTest(name string) bool {
	const stems config.Names = `*.test *.spec *.test-d *.cy *[\-_]test *[\-_]spec test[\-_.]* test tests setupTests jest.setup vitest.setup`
	return stems.Match(config.Stem(name))
}

func isConfiguration(s *config.Survey, name string) bool {
	dir, file := path.Split(name)
	if file == "package.json" {
		// A custom command may run its scripts, and other runners are configured in it.
		return s.Config.Runner != runnerName
	}
	return isJavaScript(file) && strings.Contains(file, ".config.") && (dir == "" || s.Base.Has(dir+"package.json"))
}

const nodeStarter = `runner: node
# Flags and files come from the test script in package.json. To choose others:
# test: {args: [--import=tsx], files: [test/**/*.test.ts]}
`

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	tests := config.CountFiles(base, func(name string, data []byte) bool {
		return isJavaScript(name) && bytes.Contains(data, []byte("node:test"))
	})
	switch {
	case tests > 0 && base.Has("package.json") || slices.Contains(strings.Fields(scriptsOf(base)["test"]), "--test"):
		return config.Guess{Fit: config.Tested, Tests: tests, Runner: runnerName, Starter: nodeStarter}
	case tests > 0:
		return config.Guess{Fit: config.Stray, Tests: tests, Runner: runnerName, Starter: nodeStarter}
	case !base.Has("package.json"):
		return config.Guess{}
	}
	if starter := npmStarter(base); starter != "" {
		return config.Guess{Fit: config.Hinted, Starter: starter}
	}
	return config.Guess{Fit: config.Possible, Starter: nodeStarter}
}

// scriptsOf returns the scripts of a tree's package.json. npm reports a file that cannot be read.
func scriptsOf(base *tree.Tree) map[string]string {
	var manifest struct{ Scripts map[string]string }
	file, _ := base.File("package.json")
	_ = json.Unmarshal(bytes.TrimPrefix(file.Data, []byte("\uFEFF")), &manifest)
	return manifest.Scripts
}

// npmInstall returns the command that fetches a project's dependencies. npm reads yarn.lock too.
func npmInstall(base *tree.Tree, installScripts bool) config.Command {
	script := "npm install --ignore-scripts || npm install --ignore-scripts --legacy-peer-deps"
	if base.Has("package-lock.json") || base.Has("npm-shrinkwrap.json") {
		script = "npm ci --ignore-scripts || " + script
	}
	if installScripts {
		script += "; npm rebuild"
	}
	return config.Shell(script)
}
