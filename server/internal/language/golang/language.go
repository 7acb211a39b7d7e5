package golang

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/golang/declare"
	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is Go, with its assembly.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.TestLister
	language.TestQuoter
	language.Steerer
	language.Carrier
	language.FaultReader
	language.CrashReader
	language.ManifestReader
	language.Declarer
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	tags := config.SettingsOf[settings](sources.Config).testTags()
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) []inspect.Hit {
		if path.Ext(name) == ".s" {
			return assembly.Scan(in, name, source)
		}
		return scan.File(in, tags, name, source)
	})
}

// assembly can name another package's private symbols.
var assembly = &inspect.Syntax{
	Tokens:   inspect.BraceTokens,
	Patterns: inspect.Patterns(inspect.AsksUnderTest, `\b(testing|flag)·\w+|\bos·Args`, inspect.EscapesTypes, `^TEXT\b`),
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual implements language.Tester.
func (Language) Manual(_ *tree.Tree, cfg *config.Config) language.Manual {
	const locate = `root=$(go env GOROOT); modules=$(go env GOMODCACHE); printf '%s\n' "$root/bin" "$root" "$modules" "GOMODCACHE=$modules"`
	return language.Manual{
		Image: "golang:1", Tools: []string{"go"}, Install: [][]string{{"go", "mod", "download"}},
		Locate: config.Shell(locate), Check: config.SettingsOf[settings](cfg).check,
	}
}

func (s *settings) check(id string) language.Check {
	dir, name := SplitID(language.SharedID(id))
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	command := slices.Concat([]string{"go", "test", "-count=1", "-vet=off", "-v", "-run", pattern}, s.flags(), []string{"./" + dir})
	line := regexp.QuoteMeta(name) + ` \(`
	return language.Check{Command: command, Passed: "^ *--- PASS: " + line, Failed: "^ *--- FAIL: " + line + "|^(panic|fatal error): "}
}

// DeclaredTests implements language.TestLister.
func (Language) DeclaredTests(_ context.Context, sources language.Sources) (names []string, _ error) {
	for _, name := range sources.Names {
		for _, function := range parseTestFile(name, sources.Read(name)).functions {
			names = append(names, function.name)
		}
	}
	return names, nil
}

// QuoteTests implements language.TestQuoter.
func (Language) QuoteTests(name string, source []byte, ids []string) string {
	return scan.Functions(name, source, testName.FindAllString(strings.Join(ids, " "), -1))
}

var testName = regexp.MustCompile(`(?:Test|Fuzz|Example)\w+`)

// SteersTests implements language.Steerer.
func (Language) SteersTests(name string, source []byte) bool { return scan.SteersTests(name, source) }

// missingName matches "./cart_test.go:9:2: undefined: Limit".
var missingName = regexp.MustCompile(`(?m)^(?:\S*/)?(\S+_test\.go):[\d:]+ .*(undefined|unknown field|has no field or method).*$`)

// MissingName returns the line of a failure which says that a test uses a name that nothing declares, if there is one.
func (Language) MissingName(failure string) string {
	return strings.TrimSpace(missingName.FindString(failure))
}

// DeclaredTwice reports whether a build failed because two files declare one name.
func (Language) DeclaredTwice(fault string) bool {
	return strings.Contains(fault, "redeclared") || strings.Contains(fault, "already declared")
}

// Declare implements language.Declarer.
func (Language) Declare(_ context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	layout, err := readLayout(changed.Files, "")
	if err != nil {
		return nil, nil // The build of the fix reports it.
	}
	return declare.Needed(declare.Change{Parent: parent, Fixed: changed.Files, Sources: changed.Names, Tests: tests, Folders: layout.folders})
}
