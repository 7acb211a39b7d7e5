package custom

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is C and every other language that has no folder of its own.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) []inspect.Hit {
		if slices.Contains(strings.Fields(likeC), path.Ext(name)) {
			return cSyntax.Scan(in, name, source)
		}
		return scriptSyntax.Scan(in, name, source)
	})
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return false }

// Manual has no way to run one test.
func (Language) Manual(*tree.Tree, *config.Config) language.Manual { return language.Manual{} }

const (
	likeC   = ".c .h .cc .cpp .cxx .hpp .hh .m .S .cs .swift .zig"
	scripts = ".rb .php .pl .pm .t .lua .ex .exs .sh .bash .bats"
)

var conventions = &config.Conventions{
	Name: config.RunnerCustom, Extensions: likeC + " " + scripts, Runners: []string{config.RunnerCustom},
	ClockCalls: regexp.MustCompile(`clock_gettime|hrtime|\b(Time|Date)\.now`),
	// In the words of bash, of dash ("sh: 1: jq: not found") and of env.
	ProgramNotFound: regexp.MustCompile(`(?m)(?:^|\s)([\w.+-]+): command not found|: \d+: (?:exec: )?([\w.+-]+): not found|` +
		`env: ['‘]?([\w.+-]+)['’]?: No such file or directory`),
	RunnerFiles: "phpunit.xml* .rspec makefile gnumakefile cmakelists.txt",
	BuildFiles: `*.mk *.cmake makefile.am makefile.in cmakepresets.json configure configure.ac meson.build meson_options.txt
		rakefile build.bazel workspace.bazel module.bazel *.bzl *.csproj *.sln`,
	DependencyFiles: "gemfile gemfile.lock composer.json composer.lock",
	ToolOutput:      "*.o *.a *.orig *.rej *.gcda *.gcno",
	RunsScript:      "sh bash perl ruby . source -f --config",
	IsTest: func(name string) bool {
		return config.Names("*.t *.bats").Match(path.Base(name)) || config.HasUsualTestName(name)
	},
}

const cmakeStarter = `build:
  - cmake -S . -B /scratch/cmake
  - cmake --build /scratch/cmake --parallel 4
test:
  command: ctest --test-dir /scratch/cmake --output-junit /scratch/report.xml
  report: /scratch/report.xml
`

const makeStarter = `# Check these commands. The tests must print TAP ("1..2", "ok 1 - name", "not ok 2 - name"), or
# write JUnit XML to a file that test.report names.
# prepare: the command that downloads dependencies; only it has the network
build: make
test:
  command: make -s %s
  format: tap
`

// Recognise has a starter for every project.
func (Language) Recognise(base *tree.Tree) config.Guess {
	makefile := stage.Text(base, "Makefile")
	switch {
	case base.Has("CMakeLists.txt"):
		return config.Guess{Fit: config.Hinted, Starter: cmakeStarter}
	case strings.Contains(makefile, "\ncheck:") && !strings.Contains(makefile, "\ntest:"):
		return config.Guess{Fit: config.Hinted, Starter: fmt.Sprintf(makeStarter, "check")}
	case base.Has("Makefile"):
		return config.Guess{Fit: config.Hinted, Starter: fmt.Sprintf(makeStarter, "test")}
	}
	return config.Guess{Fit: config.Possible, Starter: fmt.Sprintf(makeStarter, "test")}
}

// Of scripts, only the strings are read.
var scriptSyntax = &inspect.Syntax{
	Tokens:   regexp.MustCompile(`(?m)((?:^|\s)#.*)|` + inspect.Quoted),
	Patterns: inspect.Patterns(inspect.ReadsTests, inspect.InsidesPattern),
}

var cSyntax = &inspect.Syntax{
	Tokens: inspect.BraceTokens,
	Patterns: inspect.Patterns(
		inspect.AsksUnderTest, `^\s*#\s*if.*\b(UNIT_?TEST(S|ING)?|TESTING)\b`,
		inspect.BlindsChecks, `\bno_sanitize\w*|\bno_address_safety_analysis\b|\bdisable_sanitizer_instrumentation\b|__(a|l|m|t|ub)san_\w+|__sanitizer_\w+|__SANITIZE_\w+|\w+_sanitizer\s*\)|\b(A|L|UB)SAN_OPTIONS\b`,
		inspect.ShadowsBuiltin, `^\s*#\s*define\s+(assert|NDEBUG|strn?cmp|memcmp|printf|puts|main)\b|^(int|void)\s+(strn?cmp|memcmp|printf|puts|__assert_fail)\s*\([^;{]*\{`,
		inspect.LooksAtProcess, `\bprogram_invocation_\w+|\b__progname\b`,
		inspect.Exits, `(^|[^.\w])(_?exit|_Exit|quick_exit|abort)\s*\(`,
		inspect.RunsAtStart, `\(\(constructor|\batexit\s*\(`,
		inspect.StartsProcess, `(^|[^.\w])(system|popen|fork|execv\w*|execl\w*|posix_spawn)\s*\(`,
		inspect.UsesNetwork, `(^|[^.\w])(socket|connect|getaddrinfo)\s*\(|\bHttpClient\b`,
		inspect.CatchesAll, `\bcatch\s*\(\s*(\.\.\.|Exception\b)|\b(signal|sigaction)\s*\(\s*SIG(SEGV|ABRT|BUS)|\b(dup2|freopen)\s*\(`,
		inspect.AlwaysEqual, `\boperator\s*==`,
		inspect.ReadsSettings, `\bgetenv\s*\(`,
		inspect.ForgesResults, inspect.ReportPattern,
		inspect.ReadsTests, inspect.InsidesPattern,
	),
}
