package javascript

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const languageName = "javascript"

var conventions = &config.Conventions{
	Name: languageName, Extensions: project.ScriptExtensions + " .vue .svelte", Runners: project.Frameworks,
	EntryPoints:     "index",
	ClockCalls:      regexp.MustCompile(`hrtime|\b(performance|Date)\.now`),
	ProgramNotFound: regexp.MustCompile(`spawn(?:Sync)? ([\w.+-]+) ENOENT`),
	BinaryNotBuilt:  regexp.MustCompile(`Could not locate the bindings file|No native build was found|Cannot find module '[^']*(\.node|/build/Release/[^']*)'`),
	Manifests:       project.ManifestName,
	RunnerFiles: `jest.config.* vitest.config.* vitest.workspace.* karma.conf.* ava.config.* playwright.config.* .mocharc* mocha.opts
		.taprc node.config.json`,
	BuildFiles:      "tsconfig*.json jsconfig.json babel.config.* binding.gyp gulpfile.* gruntfile.* " + project.PnpmWorkspace,
	DependencyFiles: "package.json bun.lock bun.lockb " + install.Locks,
	InstalledFolder: "node_modules",
	DataFolders:     "__snapshots__ __fixtures__",
	Programs:        map[string]string{"node": "node", "npm": "node npm", "npx": "node npx", "yarn": "node yarn", "pnpm": "node pnpm"},
	RunsScript:      "node tsx ts-node -r --require --import --loader --test-reporter",
	RunsTests:       "--test mocha _mocha tape ava borp",
	IsTest:          isTest,
	IsDependency:    isDependency,
	IsConfiguration: isConfiguration,
	FindTests:       findTests,
	FollowImports:   followImports,
}

func isJavaScript(name string) bool { return config.ConventionsOf(name).Name == languageName }

func isTest(name string) bool {
	const stems config.Names = `*.test *.spec *.test-d *.cy *[\-_]test *[\-_]spec test[\-_.]* test tests setupTests jest.setup vitest.setup`
	return stems.Match(config.Stem(name))
}

func isDependency(s *config.Survey, name string) bool {
	return install.IsPatch(name) && s.Base.Has(project.ManifestName)
}

func isConfiguration(s *config.Survey, name string) bool {
	dir, file := path.Split(name)
	if file == "package.json" {
		// A custom command may run its scripts.
		return !slices.Contains(project.Frameworks, s.Config.Runner)
	}
	return isJavaScript(file) && strings.Contains(file, ".config.") && (dir == "" || s.Base.Has(dir+"package.json"))
}

const starter = `runner: %s
# Flags and files come from the test script in package.json. To choose others:
# test: {args: [...], files: [test/**/*.test.ts]}
`

// Recognise names the framework with the fewest proofs, where a project has several.
func (Language) Recognise(base *tree.Tree) config.Guess {
	// NewRunner reports a package.json that cannot be read.
	read, _ := project.Read(base)
	guess := func(fit config.Fit, framework string) config.Guess {
		tests := config.CountFiles(base, func(name string, data []byte) bool {
			return project.IsScript(name) && (isTest(name) || config.HasFolder(name, "test", "tests", "__tests__") || project.Imports(data, framework))
		})
		return config.Guess{Fit: fit, Tests: tests, Runner: framework, Starter: fmt.Sprintf(starter, framework)}
	}
	jobs := read.Jobs()
	switch hasManifest := base.Has(project.ManifestName); {
	case hasManifest && len(jobs) > 0:
		weakest := slices.IndexFunc(jobs, func(job project.Job) bool { return project.ReportsInTAP(job.Framework) })
		return guess(config.Tested, jobs[max(weakest, 0)].Framework)
	case hasManifest && read.CountTests(project.Node) > 0:
		return guess(config.Tested, project.Node)
	case read.CountTests(project.Node) > 0:
		return guess(config.Stray, project.Node)
	case hasManifest:
		return config.Guess{Fit: config.Possible, Starter: fmt.Sprintf(starter, project.Node)}
	}
	return config.Guess{}
}
