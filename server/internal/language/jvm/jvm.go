// Package jvm knows Java, Kotlin and their kin. Their tests run through the custom runner.
package jvm

import (
	"context"
	"regexp"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is the languages that Maven and Gradle build.
type Language struct{}

var _ interface {
	language.Language
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, javaSyntax.Scan)
}

var conventions = &config.Conventions{
	Name: "jvm", Extensions: ".java .kt .scala .groovy",
	Manifests:       "pom.xml build.gradle build.gradle.kts",
	RunnerFiles:     "junit-platform.properties testng.xml pom.xml",
	BuildFiles:      "*.gradle *.gradle.kts gradle.properties gradle-wrapper.* gradlew gradlew.bat mvnw mvnw.cmd",
	DependencyFiles: "gradle.lockfile libs.versions.toml",
	ToolOutput:      "*.class",
	SourceRoot:      "src/main",
	TestFolders:     []string{"**/src/*{Test,Tests}"},
	Programs:        map[string]string{"mvn": "mvn", "gradle": "gradle", "./mvnw": "java", "./gradlew": "java", "java": "java", "javac": "javac"},
	IsTest:          config.HasUsualTestName,
}

const mavenStarter = `# Only prepare has the network. It asks for no real test, but makes Maven fetch all that tests need.
prepare: mvn -B -q test '-Dtest=*#noSuchTest' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false
build: mvn -B -q -o test-compile
test:
  command: mvn -B -q -o test -Dmaven.test.failure.ignore=true
  report: "**/target/surefire-reports/TEST-*.xml"
`

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	switch {
	case base.Has("pom.xml"):
		return config.Guess{Fit: config.Declared, Starter: mavenStarter}
	case base.Has("build.gradle") || base.Has("build.gradle.kts"):
		return config.Guess{Fit: config.Declared}
	}
	return config.Guess{}
}

var javaSyntax = &inspect.Syntax{
	Tokens: inspect.BraceTokens, Frameworks: regexp.MustCompile(`org\.junit`),
	Patterns: inspect.Patterns(
		inspect.AsksUnderTest, `\borg\.(junit|testng)\b|\bsurefire\b`,
		inspect.LooksAtProcess, `\bgetStackTrace\b|\bStackWalker\b|sun\.java\.command|java\.class\.path`,
		inspect.Exits, `\bSystem\.exit\b|\.halt\(|\bexitProcess\(`,
		inspect.RunsAtStart, `\baddShutdownHook\b|^\s*static\s*\{`,
		inspect.StartsProcess, `\bProcessBuilder\b|getRuntime\(\)\.exec`,
		inspect.UsesNetwork, `\bnew (Socket|URL)\(|\bHttpClient\b`,
		inspect.CatchesAll, `\bcatch\s*\(\s*(final\s+)?(Throwable|Exception|RuntimeException)\b`,
		inspect.AlwaysEqual, `\bboolean\s+equals\s*\(`,
		inspect.ReadsSettings, `\bgetenv\s*\(`,
		inspect.ForgesResults, inspect.ReportPattern,
		inspect.ReadsTests, inspect.InsidesPattern,
	),
}
