package syntax_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language/rust/syntax"
)

const file = `//! A shop.
use std::fmt;

/// ~~~
/// assert_eq!(shop::latest(), 1);
/// ~~~
#[inline]
pub fn latest() -> i32 { 1 }

#[cfg(test)]
mod tests {
    use super::{latest};
    /* a /* nested */ } */
    #[test]
    fn braces() { assert_eq!(latest(), r#"}"{"#.len() as i32 + '}' as i32); }
}

impl<'a> Cart<'a> {
    fn below(&self) -> i32 { 2 }
}
`

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(file) }

func TestOnlyAnEditToATestChangesOne(t *testing.T) {
	for after, want := range map[string]string{
		edited("{ 1 }", "{ 3 }"):                                        "",
		edited("{ 2 }", "{ 3 }"):                                        "",
		edited("{latest}", "{latest, Cart}"):                            "",
		edited("    #[test]", "#[test] fn more() {}\n#[test] // again"): "",
		edited("as i32 +", "as i32 -"):                                  "changed",
		edited("#[test]", "#[test] #[ignore]"):                          "changed",
		edited("#[cfg(test)]", "#[cfg(test)] #[cfg(any())]"):            "changed",
		edited("(), 1);", "(), 3);"):                                    "changed",
		edited("    #[test]", "fn latest() -> i32 { 0 }\n#[test]"):      "defines anew",
		"": "removed",
	} {
		if got := syntax.ChangedTest(file, after); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q for\n%s", got, want, after)
		}
	}
}

func TestAFileSplitsIntoItsTestsAndTheRest(t *testing.T) {
	source := [][]string{{"{ 1 }", "{ 3 }"}, {"{ 2 }", "{ 4 }\n    fn more() {}"}, {"use std::fmt;", ""}}
	tests := [][]string{
		{"as i32 +", "as i32 -"}, {"(), 1);", "(), 3);"}, {"//! A shop.", "//! ~~~\n//! shop::latest();\n//! ~~~"},
		{"impl<'a> Cart<'a> {", "impl<'a> Cart<'a> {\n    #[cfg(test)]\n    fn empty() {} // for tests"},
	}
	for _, fix := range source {
		if got := syntax.WithTests(file, edited(fix...)); got != file {
			t.Errorf("%q counts as a test:\n%s", fix, got)
		}
		for _, test := range tests {
			both := edited(append(fix, test...)...)
			red := syntax.WithTests(file, both)
			if want := edited(test...); red != want {
				t.Errorf("got\n%s\nwant\n%s", red, want)
			}
			if syntax.ChangedTest(red, both) != "" || syntax.WithTests(both, red) != both {
				t.Errorf("the rest of %q still changes a test", test)
			}
		}
	}
}

func TestAParentGetsOnlyTheNewNamesThatTestsUse(t *testing.T) {
	got := syntax.Declare(map[string]syntax.Versions{
		"src/lib.rs": {
			Before: "enum Fault { Old }\nfn check() { old() }\n",
			After:  "mod limit;\nuse limit::Limit;\nenum Fault { Old, TooBig(Limit), Unused }\nfn check() { fixed() }\nfn fixed() {}\n",
		},
		"src/limit.rs": {After: "pub struct Limit;\n#[test] fn own() {}\n"},
	}, []string{"fn test() { check() == Fault::TooBig }"}, nil)
	all := got["src/lib.rs"] + got["src/limit.rs"]
	for word, want := range map[string]bool{"TooBig": true, "mod limit": true, "struct Limit": true, "old()": true, "fixed": false, "Unused": false, "own": false} {
		if strings.Contains(all, word) != want {
			t.Errorf("want %q to be there: %t, in\n%s", word, want, all)
		}
	}
}

func TestPlainKeepsCodeOnItsLines(t *testing.T) {
	got := strings.Split(syntax.Plain("/* /* */ \" */ f(r#\"a\"\nb\"#);\nexit(0);\n#[test] fn t() { abort() }\n", false), "\n")
	if !strings.HasSuffix(got[0], `f("a\"\nb"`) || got[2] != "exit(0);" || strings.TrimSpace(strings.Join(got[3:], "")) != "" {
		t.Errorf("got %q", got)
	}
}
