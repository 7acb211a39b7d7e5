package rust_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
)

func TestOnlyTheProgramsThatAFileBearsOnAreRun(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	suite := stagetest.Build(t, "-- Cargo.toml --\n"+manifest("shop", "2021")+`-- src/lib.rs --
#[test] fn inside() {}
-- tests/alone.rs --
#[test] fn alone() {}
-- tests/shared.rs --
pub fn help() {}
-- tests/user.rs --
mod shared;
#[test] fn user() { shared::help() }
`)
	const inside, alone, user = "src/lib.rs::inside passed", "tests/alone.rs::alone passed", "tests/user.rs::user passed"
	for file, want := range map[string][]string{
		"src/lib.rs": {inside}, "tests/alone.rs": {alone}, "tests/absent.rs": nil,
		"tests/shared.rs": {inside, alone, user}, "tests/data.json": {inside, alone, user},
	} {
		stagetest.Expect(t, suite, language.Selection{TestFiles: []string{file}}, want...)
	}
}
