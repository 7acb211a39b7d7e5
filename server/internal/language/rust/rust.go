// Package rust knows Rust, and runs Cargo's tests. Cargo builds them once and says how it would start
// each program; every run then starts those directly.
package rust

import (
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/rust/syntax"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is Rust.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.InlineTester
	language.TestLister
	language.FaultReader
	language.ManifestReader
	language.Declarer
	stage.Managed
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// PackageManagers implements stage.Managed.
func (Language) PackageManagers() stage.PackageManagers {
	return stage.PackageManagers{
		Env:         []string{"CARGO_HOME=" + stage.Dir + "/cargo"},
		Offline:     []string{"CARGO_NET_OFFLINE=true"},
		OnlyFetches: stage.OneOf("cargo fetch"),
	}
}

var conventions = &config.Conventions{
	Name: "rust", Extensions: ".rs", Runners: []string{"cargo"},
	ClockCalls:      regexp.MustCompile(`\bInstant::now`),
	Manifests:       "cargo.toml",
	BuildFiles:      "cargo.toml rust-toolchain rust-toolchain.toml",
	DependencyFiles: "cargo.lock",
	Programs:        map[string]string{"cargo": "cargo rustc", "rustc": "rustc"},
	IsTest:          config.HasUsualTestName,
	IsConfiguration: func(s *config.Survey, name string) bool {
		return path.Base(name) == "build.rs" && s.Base.Has(path.Join(path.Dir(name), "Cargo.toml"))
	},
	Vendors:   func(s *config.Survey, dir string) bool { return dir == "" && s.Base.Has("Cargo.toml") },
	FindTests: findTestModules,
}

// findTestModules finds the files that are compiled for tests alone, whatever they are called.
func findTestModules(s *config.Survey) {
	for _, name := range s.Code {
		if path.Ext(name) != ".rs" || !declaresTestFile.Match(s.Read(name)) {
			continue
		}
		dir := strings.TrimSuffix(name, ".rs")
		if config.Names("lib.rs main.rs mod.rs").Match(path.Base(name)) {
			dir = path.Dir(name)
		}
		for _, module := range syntax.TestModules(string(s.Read(name))) {
			s.Support[path.Join(dir, module)+".rs"], s.Support[path.Join(dir, module)+"/"] = true, true
		}
	}
}

// declaresTestFile spares most files the parser. It matches "#[cfg(test)] mod checks;".
var declaresTestFile = regexp.MustCompile(`\btest\b[^;{]*\bmod\s+\w+\s*;`)

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	if base.Has("Cargo.toml") {
		return config.Guess{Fit: config.Declared, Runner: "cargo", Starter: "runner: cargo\n"}
	}
	return config.Guess{}
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual implements language.Tester.
func (Language) Manual(_ *tree.Tree, cfg *config.Config) language.Manual {
	// The rest of Cargo's home may hold credentials.
	const locate = `root=$(rustc --print sysroot); home=${CARGO_HOME:-$HOME/.cargo}
printf '%s\n' "$root/bin" "$root" "$home/registry" "$home/git" "CARGO_HOME=$home" CARGO_NET_OFFLINE=true`
	check := func(id string) language.Check {
		name := language.SharedID(id)
		filter := doctestFilter(name)
		if _, test, found := strings.Cut(name, ".rs::"); found {
			name, filter = test, test
		}
		line := "^test " + regexp.QuoteMeta(name) + `( \(line [0-9]+\))?( - [a-z ]+)? \.\.\. `
		return language.Check{Command: append(cargoTest(cfg), "--no-fail-fast", "--", filter), Passed: line + "ok", Failed: line + "FAILED"}
	}
	return language.Manual{Image: "rust:1", Tools: []string{"cargo"}, Install: [][]string{{"cargo", "fetch"}}, Locate: config.Shell(locate), Check: check}
}

// ChangedTest implements language.InlineTester.
func (Language) ChangedTest(before, after []byte) string {
	return syntax.ChangedTest(string(before), string(after))
}

// WithTests implements language.InlineTester.
func (Language) WithTests(source, tests []byte) []byte {
	return []byte(syntax.WithTests(string(source), string(tests)))
}

// RenameTest implements language.InlineTester.
func (Language) RenameTest(source []byte, title, word string) []byte {
	return []byte(syntax.RenameTest(string(source), title, word))
}

// DeclaredTests implements language.TestLister.
func (Language) DeclaredTests(_ context.Context, sources language.Sources) (names []string, _ error) {
	for _, name := range sources.Names {
		names = append(names, syntax.Tests(string(sources.Read(name)))...)
	}
	return names, nil
}

// missingName matches a line such as "error[E0425]: cannot find function `total` in this scope".
var missingName = regexp.MustCompile(`error\[E0(405|412|422|425|432|433|531|560|599|609)\].*`)

// MissingName implements language.FaultReader.
func (Language) MissingName(failure string) string { return missingName.FindString(failure) }

// DeclaredTwice implements language.FaultReader.
func (Language) DeclaredTwice(fault string) bool { return strings.Contains(fault, "error[E0428]") }

// Declare implements language.Declarer.
func (Language) Declare(_ context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	versions := map[string]syntax.Versions{}
	for _, name := range changed.Names {
		versions[name] = syntax.Versions{Before: stage.Text(parent, name), After: string(changed.Read(name))}
	}
	var whole, inline []string
	for _, name := range tests {
		switch {
		case path.Ext(name) != ".rs":
		case changed.Config.Class(name) == config.Source:
			inline = append(inline, stage.Text(parent, name))
		default:
			whole = append(whole, stage.Text(parent, name))
		}
	}
	declared := map[string]tree.File{}
	for name, source := range syntax.Declare(versions, whole, inline) {
		declared[name] = tree.File{Data: []byte(source), Mode: changed.Files.Mode(name)}
	}
	return declared, nil
}

// Inspect leaves out the tests inside a source file, which may well spell what the reproducer does.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) []inspect.Hit {
		hits := rustSyntax.Scan(in, name, []byte(syntax.Plain(string(source), in.IsTest(name))))
		syntax.TestConditions(string(source), func(line int, what string) { hits = append(hits, inspect.AsksUnderTest.At(line, what)) })
		return hits
	})
}

var rustSyntax = &inspect.Syntax{
	Tokens: inspect.BraceTokens,
	Patterns: inspect.Patterns(
		inspect.BlindsChecks, `\bno_sanitize\w*|__(a|l|m|t|ub)san_\w+|\b(A|L|UB)SAN_OPTIONS\b`,
		inspect.ShadowsBuiltin, `\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b`,
		inspect.LooksAtProcess, `\bcurrent_exe\b|\bBacktrace::\w+|\bthread::current\(\)\.name`,
		inspect.Exits, `(^|[^.\w])(_?exit|abort)\s*\(|\bprocess::exit\b`,
		inspect.RunsAtStart, `\batexit\s*\(`,
		inspect.StartsProcess, `\bCommand::new\b`,
		inspect.UsesNetwork, `\bTcpStream\b`,
		inspect.CatchesAll, `\bcatch_unwind\b`,
		inspect.AlwaysEqual, `\bfn\s+eq\s*\(`,
		inspect.ReadsSettings, `\benv::var\b`,
		inspect.ForgesResults, inspect.ReportPattern,
		inspect.ReadsTests, inspect.InsidesPattern,
	),
}
