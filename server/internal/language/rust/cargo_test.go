package rust_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
	"github.com/patchlane/patchlane/server/internal/language/rust"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func manifest(name, edition string) string {
	return "[package]\nname = \"" + name + "\"\nversion = \"0.1.0\"\nedition = \"" + edition + "\"\n"
}

func TestCargoConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	languagetest.Run(t, languagetest.Project{
		Archive: "-- Cargo.toml --\n[workspace]\nmembers = [\"sign\", \"shop\"]\n-- sign/Cargo.toml --\n" + manifest("sign", "2015") +
			"-- shop/Cargo.toml --\n" + manifest("shop", "2021") + `[dependencies]
sign = { path = "../sign" }
-- sign/src/lib.rs --
#![no_std]
#![forbid(unsafe_code, warnings)]
pub fn sign(n: i32) -> i32 {
    match n {
        0 => 0,
        _ if n < 0 => -1,
        _ => 1,
    }
}
#[test] fn twin() {}
#[test] #[ignore = "too slow"] fn skips() {}
-- shop/tests/cart.rs --
#[test] fn passes() { assert_eq!(sign::sign(2), 1); assert!(std::path::Path::new("tests/cart.rs").exists()); }
#[test] fn fails() { panic!("the total is wrong"); }
#[test] fn twin() { panic!(); }
`,
		Passes: "passes", Fails: "fails", Skips: "skips", Namesake: "twin",
		Source: "sign/src/lib.rs", Ran: 7, NotRan: 6, Broken: "-- sign/src/lib.rs --\nfn (\n",
	})
}

func TestATestThatEndsItsProcessDoesNotPass(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	suite := stagetest.Build(t, "-- Cargo.toml --\n"+manifest("shop", "2024")+`[[test]]
name = "own"
harness = false
-- tests/own.rs --
fn main() { panic!("no") }
-- src/lib.rs --
/// ~~~
/// shop::quit();
/// ~~~
///
/// ~~~
/// assert_eq!(1 + 1, 2);
/// ~~~
pub fn quit() { std::process::exit(0) }
#[test] fn exits() { quit() }
#[test] fn overflows() { #[allow(unconditional_recursion)] fn deep(n: u64) -> u64 { deep(n + 1) + 1 } deep(0); }
#[test] fn passes() { assert!(std::env::vars().all(|(name, _)| !name.ends_with("_RUNNER"))) }
`)
	stagetest.Expect(t, suite, language.Selection{},
		"src/lib.rs - quit failed", "src/lib.rs - quit [1] failed", "src/lib.rs - quit [2] passed",
		"src/lib.rs::exits did not finish", "src/lib.rs::overflows failed", "src/lib.rs::passes passed", "tests/own.rs::main failed")
}

func TestCanariesBuildWhereTestNamesSomethingElse(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	lab := targettest.Lab(t, "-- Cargo.toml --\n"+manifest("shop", "2018")+`[dev-dependencies]
tester = { path = "tester" }
[[test]]
name = "own"
harness = false
-- tests/own.rs --
use tester as test;
fn main() { test::run() }
-- tester/src/lib.rs --
pub fn run() {}
-- tester/Cargo.toml --
`+manifest("tester", "2018"))
	stagetest.Expect(t, stagetest.BuildOn(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries()}), language.Selection{}, "tests/own.rs::main passed")
}

func TestCanariesBuildBesideAModuleCalledCore(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	for _, edition := range []string{"2015", "2024"} {
		lab := targettest.Lab(t, "-- Cargo.toml --\n"+manifest("shop", edition)+`-- src/lib.rs --
#![forbid(warnings, rust_2018_idioms, unused_qualifications)]
pub mod core {}
#[test] fn passes() {}
`)
		stagetest.Expect(t, stagetest.BuildOn(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries()}), language.Selection{}, "src/lib.rs::passes passed")
	}
}

func TestEditsToManifests(t *testing.T) {
	t.Parallel()
	const locked = "[[package]]\nname = \"shop\"\nversion = "
	for name, c := range map[string]struct {
		path, before, after string
		want                language.Edit
	}{
		"its own version":           {"Cargo.toml", "[package]\nversion = '1'", "[package]\nversion = '2'", language.Edit{}},
		"the workspace's version":   {"Cargo.toml", "[workspace.package]\nversion = '1'", "[workspace.package]\nversion = '2'", language.Edit{}},
		"a sibling's version":       {"Cargo.toml", "[dependencies]\na = {path = 'a', version = '1'}", "[dependencies]\na = {path = 'a', version = '2'}", language.Edit{}},
		"its version in the lock":   {"Cargo.lock", locked + "'1'", locked + "'2'", language.Edit{}},
		"another's in the lock":     {"Cargo.lock", locked + "'1'\nsource = 'r'", locked + "'2'\nsource = 'r'", language.Edit{Dependencies: true}},
		"a platform's dependency":   {"Cargo.toml", "[lib]", "[target.'cfg(unix)'.dev-dependencies]\na = '1'", language.Edit{Dependencies: true}},
		"a dependency from a fork":  {"Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = {git = 'x'}", language.Edit{Dependencies: true, Settings: true}},
		"overflow is not looked at": {"Cargo.toml", "[lib]", "[profile.test]\noverflow-checks = false", language.Edit{Settings: true}},
	} {
		change := tree.Change{Path: c.path, Old: &tree.File{Data: []byte(c.before)}, New: &tree.File{Data: []byte(c.after)}}
		if got, known := (rust.Language{}).ReadEdit(change); !known || got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
