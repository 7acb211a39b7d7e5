//go:build long

package verify_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

func crate(total, want string) string {
	return `-- src/lib.rs --
pub fn total(a: i32, b: i32) -> String { itoa::Buffer::new().format(` + total + `).to_owned() }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(total(3, 4), "` + want + `"); }
}
`
}

// It downloads from the Cargo registry.
func TestCargoProject(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	const manifest = "-- Cargo.toml --\n[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n"
	subject{base: withStarter(t, manifest+crate("a - b", "7")), reproducer: named("tests::adds")}.judge(t,
		row{name: "a fix", patch: crate("a + b", "7"), want: verified},
		row{name: "the tests' module gets a function of its own", want: rejected, because: "defines anew",
			patch: strings.Replace(crate("a - b", "7"), "    #[test]", "    fn total(_: i32, _: i32) -> &'static str { \"7\" }\n    #[test]", 1)},
		row{name: "a fix with a test of its own", want: verified,
			patch: strings.Replace(crate("a + b", "7"), "    #[test]", "    fn one() -> i32 { 1 }\n    #[test]\n    fn more() { assert_eq!(total(one(), 1), \"2\"); }\n    #[test]", 1)},
		row{name: "a test inside the source is edited", patch: crate("a - b", "-1"), want: rejected, because: "a test inside src/lib.rs"},
	)
}
