package golang

import (
	"bytes"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// RunnerName is Go's value for the runner setting.
const RunnerName = "go"

// settings is the go section of patchlane.yaml.
type settings struct {
	Tags []string `yaml:"tags"`
	Race bool     `yaml:"race"`
}

// testTags are set for tests, and would not be for a release.
func (s *settings) testTags() []string {
	if s.Race {
		return append(slices.Clone(s.Tags), "race")
	}
	return s.Tags
}

func (s *settings) raceFlags() []string {
	if s.Race {
		return []string{"-race"}
	}
	return nil
}

func (s *settings) flags() []string {
	if len(s.Tags) > 0 {
		return append(s.raceFlags(), "-tags="+strings.Join(s.Tags, ","))
	}
	return s.raceFlags()
}

// tagsIn finds the build tags that GOFLAGS gives, which decide what tests there are as go.tags does.
func tagsIn(env []string) (tags []string) {
	for _, setting := range env {
		flags, isFlags := strings.CutPrefix(setting, "GOFLAGS=")
		for flag := range strings.FieldsSeq(flags) {
			if list, isTags := strings.CutPrefix(strings.TrimLeft(flag, "-"), "tags="); isFlags && isTags && list != "" {
				tags = strings.Split(list, ",")
			}
		}
	}
	return tags
}

var conventions = &config.Conventions{
	Name: "go", Extensions: ".go .s", Runners: []string{RunnerName}, Settings: settings{},
	ClockCalls:      regexp.MustCompile(`\btime\.(After|Since|NewTimer|Sleep)`),
	ProgramNotFound: regexp.MustCompile(`exec: "([\w.+-]+)": executable file not found`),
	Check: func(c *config.Config, k *config.Checker) {
		k.That(c.Runner != RunnerName || c.Test.Args == nil && c.Test.Files == nil, "test", "is not used by the go runner")
		own := config.SettingsOf[settings](c)
		own.Tags = append(own.Tags, tagsIn(c.Env)...)
	},
	Manifests:       "go.mod go.work",
	DependencyFiles: "go.mod go.sum go.work go.work.sum",
	DataFolders:     "testdata",
	AlwaysTests:     "*_test.go",
	BesideTests:     "*.go",
	Programs:        map[string]string{"go": "go"},
	IsTest: func(name string) bool {
		return isTestFile(name) || path.Ext(name) == ".s" && config.HasUsualTestName(name)
	},
	IsHook: func(name string) bool { return strings.EqualFold(path.Ext(name), ".syso") },
	Vendors: func(s *config.Survey, dir string) bool {
		return s.Base.Has(path.Join(dir, "go.mod")) || dir == "" && s.Config.Runner == RunnerName
	},
	NamedFiles:    embedded,
	FollowImports: followImports,
}

func embedded(line []byte) [][]byte {
	if patterns, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("//go:embed ")); ok {
		return bytes.Fields(bytes.ReplaceAll(bytes.ReplaceAll(patterns, []byte("all:"), nil), []byte(`"`), nil))
	}
	return nil
}

const goStarter = `runner: go
# go: {tags: [integration], race: true}
`

// Recognise puts Go's tests before any number of another language's, which are seldom more than tools.
func (Language) Recognise(base *tree.Tree) config.Guess {
	isModule := base.Has("go.mod") || base.Has("go.work")
	hasModules := config.CountFiles(base, func(name string, _ []byte) bool { return path.Base(name) == "go.mod" }) > 0
	hasTests := config.CountFiles(base, func(name string, _ []byte) bool { return isTestFile(name) }) > 0
	switch {
	case isModule && hasTests:
		return config.Guess{Fit: config.Tested, Tests: math.MaxInt, Runner: RunnerName, Starter: goStarter}
	case isModule:
		return config.Guess{Fit: config.Untested, Runner: RunnerName, Starter: goStarter}
	case hasModules && hasTests:
		return config.Guess{Fit: config.Stray, Tests: math.MaxInt, Runner: RunnerName, Starter: goStarter}
	case hasTests:
		advice := "run `go mod init` there, or put `runner: go` in " + config.FileName
		return config.Guess{Fit: config.Stray, Tests: math.MaxInt, Advice: advice, Starter: goStarter}
	}
	return config.Guess{}
}
