// Package rust knows Rust. Its tests run through the custom runner.
package rust

import (
	"context"
	"path"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is Rust.
type Language struct{}

var _ interface {
	language.Language
	language.InlineTester
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, rustSyntax.Scan)
}

var conventions = &config.Conventions{
	Name: "rust", Extensions: ".rs",
	Manifests:       "cargo.toml",
	BuildFiles:      "cargo.toml rust-toolchain rust-toolchain.toml",
	DependencyFiles: "cargo.lock",
	Programs:        map[string]string{"cargo": "cargo rustc", "rustc": "rustc"},
	IsTest:          config.HasUsualTestName,
	IsConfiguration: func(s *config.Survey, name string) bool {
		return path.Base(name) == "build.rs" && s.Base.Has(path.Join(path.Dir(name), "Cargo.toml"))
	},
	Vendors: func(s *config.Survey, dir string) bool { return dir == "" && s.Base.Has("Cargo.toml") },
}

const cargoStarter = `# Only prepare has the network.
prepare:
  - mkdir -p "$CARGO_HOME"
  - cargo vendor --respect-source-config "$PREPARED/vendor" > /tmp/sources.toml; mv /tmp/sources.toml "$CARGO_HOME/config.toml"
build: cargo test --workspace --no-run
test:
  command: cargo test --workspace --no-fail-fast 2>&1
  format: cargo
env: {CARGO_TARGET_DIR: /scratch/target}
`

// Recognise implements language.Language.
func (Language) Recognise(base *tree.Tree) config.Guess {
	if base.Has("Cargo.toml") {
		return config.Guess{Fit: config.Declared, Starter: cargoStarter}
	}
	return config.Guess{}
}

var rustSyntax = &inspect.Syntax{
	Tokens: inspect.BraceTokens,
	Patterns: inspect.Patterns(
		inspect.AsksUnderTest, `\bcfg!\(\s*((not|any|all)\(\s*)*test\b|#\[cfg\(test\)\]\s*(\{|(return|let|if)\b)|\bcfg\(\s*not\(\s*test\b`,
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
