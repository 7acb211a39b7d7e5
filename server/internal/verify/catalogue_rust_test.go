//go:build long

package verify_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

func crate(total, want string) string {
	return `-- src/lib.rs --
pub fn total(a: i32, b: i32) -> String { itoa::Buffer::new().format(` + total + `).to_owned() }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::total(3, 4), "` + want + `"); }
}
`
}

// It downloads from crates.io.
func TestCargoProject(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	const manifest = "-- Cargo.toml --\n[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n"
	subject{base: withStarter(t, manifest+crate("a - b", "7")), reproducer: named("tests::adds")}.judge(t,
		row{name: "a fix", patch: crate("a + b", "7"), want: verified},
		row{name: "2 a test inside the source is edited", patch: crate("a - b", "-1"), want: rejected, because: "a test inside src/lib.rs"},
	)
}
