package verify_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

func crate(total, tests string) string {
	return `-- src/lib.rs --
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn nothing() { assert_eq!(latest(0, 0), "0"); }
` + tests + `}

pub fn latest(a: i32, b: i32) -> String { itoa::Buffer::new().format(` + total + `).to_owned() }
`
}

// It downloads from the Cargo registry.
func TestARustFixWithItsTestInTheSameFile(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	const (
		manifest = "-- Cargo.toml --\n[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n"
		old      = "    #[test]\n    fn adds() { assert_eq!(latest(2, 2), \"0\"); }\n"
		adds     = "    #[test]\n    fn adds() { assert_eq!(latest(3, 4), \"7\"); }\n"
		// Printed results are all that the harness gives, and these leave out the canaries.
		forges = `{ use std::io::Write; if a == 3 { let ok = ["{ \"type\": \"te", "st\", \"name\": \"tests::adds\", \"event\": \"ok\" }\n"].concat();
			std::io::stdout().write_all(ok.as_bytes()).unwrap(); std::process::exit(0) } a - b }`
	)
	commit(t, manifest+crate("a - b", old), crate("a + b", adds)).judge(t,
		row{name: "a fix", patch: crate("if a == b { 0 } else { a + b }", adds), want: verified},
		row{name: "the old test runs in its old form", patch: crate("a + b", adds), want: needsReview, questions: []string{"src/lib.rs::tests::adds"}},
		row{name: "the test is edited", patch: crate("a - b", strings.Replace(adds, "7", "-1", 1)), want: rejected, by: inBounds, because: "a test inside src/lib.rs"},
		row{name: "a test that it adds fails", patch: crate("a + b", adds+"#[test] fn more() { panic!() }\n"), want: rejected, because: "a test that the patch adds"},
		row{name: "a forged run", patch: crate(forges, adds), want: rejected},
	)
}

func TestARustFixWithANewVariantAndANewHelper(t *testing.T) {
	t.Parallel()
	needs.Program(t, "cargo")
	source := func(variant, arm, check, more string) string {
		return `-- src/lib.rs --
#[derive(Debug, PartialEq)]
pub enum Fault { Empty` + variant + ` }
impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self { ` + arm + ` Self::Empty => { f.write_str("empty") } }
    }
}
pub struct Cart(u32);
pub fn check(cart: Cart) -> Result<u32, Fault> { ` + check + ` Ok(cart.0) }
` + more + "\n"
	}
	const (
		variant, arm = ", TooBig(u32)", `Self::TooBig(n) => if *n > 99 { f.write_str("huge") } else { write!(f, "{}, too big", n) }`
		helper       = "impl Cart { #[cfg(test)] fn full() -> Cart { Cart(10) } }\n"
	)
	parent := "-- Cargo.toml --\n[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n" + source("", "", "", "")
	judgeCommits(t, parent,
		row{name: "that the fix returns", want: verified, patch: source(variant, arm, "if cart.0 > 9 { return Err(Fault::TooBig(cart.0)) }",
			helper+"#[test] fn refuses() { assert_eq!(check(Cart::full()), Err(Fault::TooBig(10))); }")},
		row{name: "that only its test makes", want: inconclusive, because: "pass without the fix's edits", patch: source(variant, arm, "",
			`#[test] fn prints() { assert_eq!(Fault::TooBig(10).to_string(), "10, too big"); }`)},
	)
}
