// Package jvm knows Java, Kotlin and their kin. Maven or Gradle compiles a tree once and says how it
// would run the tests; every run then starts the JUnit Platform directly.
package jvm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is the languages that Maven and Gradle build.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.FaultReader
	language.Declarer
	language.TestLister
	language.CommentReader
	language.ManifestReader
	stage.Managed
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// PackageManagers implements stage.Managed.
func (Language) PackageManagers() stage.PackageManagers {
	return stage.PackageManagers{
		Env:         []string{"MAVEN_OPTS=-Dmaven.repo.local=" + stage.Dir + "/maven"},
		OnlyFetches: func(words []string) bool { return words[0] == "mvn" && !slices.Contains(words, "install") },
		Tidy:        mavenFunctions + `[ ! -d "$PREPARED/maven" ] || keep "$PREPARED"`,
	}
}

var conventions = &config.Conventions{
	Name: "jvm", Extensions: ".java .kt .scala .groovy", Runners: []string{maven, gradle},
	ClockCalls:      regexp.MustCompile(`nanoTime|currentTimeMillis|\bInstant\.now`),
	ProgramNotFound: regexp.MustCompile(`Cannot run program "([\w.+-]+)".*(?:error=2|error: 2 \(No such)`),
	Manifests:       "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
	RunnerFiles:     "junit-platform.properties testng.xml pom.xml",
	BuildFiles:      "*.gradle *.gradle.kts gradle.properties gradle-wrapper.* gradlew gradlew.bat mvnw mvnw.cmd",
	DependencyFiles: "gradle.lockfile libs.versions.toml",
	ToolOutput:      "*.class",
	SourceRoot:      "src/main",
	TestFolders:     []string{"**/src/*{Test,Tests}"},
	Programs:        map[string]string{"mvn": "mvn", "gradle": "gradle", "./mvnw": "java", "./gradlew": "java", "java": "java", "javac": "javac"},
	IsTest:          config.HasUsualTestName,
}

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	runner := gradle
	if base.Has("pom.xml") {
		runner = maven
	} else if !slices.ContainsFunc([]string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}, base.Has) {
		return config.Guess{}
	}
	return config.Guess{Fit: config.Declared, Runner: runner, Starter: "runner: " + runner + "\n"}
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual has no check, since neither build tool prints a line for a test that passes.
func (Language) Manual(*tree.Tree, *config.Config) language.Manual { return language.Manual{} }

// missingName matches a line of javac's, such as "CartTest.java:[3,9] cannot find symbol", or of Kotlin's.
var missingName = regexp.MustCompile(`[^/\s]+\.(java|kt)\b.*(cannot find symbol|Unresolved reference).*`)

// MissingName implements language.FaultReader.
func (Language) MissingName(failure string) string { return missingName.FindString(failure) }

// DeclaredTwice implements language.FaultReader.
func (Language) DeclaredTwice(fault string) bool {
	return strings.Contains(fault, "duplicate class: ") || strings.Contains(fault, "Redeclaration")
}
