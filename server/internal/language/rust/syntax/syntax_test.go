package syntax_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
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

func TestWhateverIsCompiledOnlyForTestsIsOne(t *testing.T) {
	for source, isTest := range map[string]bool{
		"#![cfg(test)]\nconst WANT: u8 = 1;":                                 true,
		"mod checks { #![cfg(test)] fn want() -> u8 { 1 } }":                 true,
		"#[cfg(all(not(any(miri, loom)), test))] const WANT: u8 = 1;":        true,
		"#[cfg(any(test, doctest))] const WANT: u8 = 1;":                     true,
		"#[cfg_attr(not(target_arch = \"wasm32\"), test)] fn t() { f(1) }":   true,
		"#[tokio::test(flavor = \"multi_thread\")] async fn t() { f(1) }":    true,
		"#[cfg(any(test, feature = \"std\"))] const MOST: u8 = 1;":           false,
		"#[cfg(all(unix, not(test)))] const MOST: u8 = 1;":                   false,
		"#[cfg(feature = \"test\")] const MOST: u8 = 1;":                     false,
		"#[cfg_attr(test, derive(Debug))] struct Bytes([u8; 1]);":            false,
		"#![cfg_attr(test, deny(warnings))]\nconst MOST: u8 = 1;":            false,
		"const TEXT: &str = r##\"\"# #[test] fn t() {\"##; const N: u8 = 1;": false,
	} {
		if got := syntax.ChangedTest(source, strings.Replace(source, "1", "2", 1)); (got != "") != isTest {
			t.Errorf("got %q for %s", got, source)
		}
	}
}

func TestAnItemAddedAmongItsLikeChangesNoTest(t *testing.T) {
	for added, old := range map[string]string{
		"impl Cart { fn empty() -> bool { true } }": "HERE impl Cart {\n/// ~~~\n/// Cart::total();\n/// ~~~\nfn total() {} }",
		"case!(two, 2);": "#[cfg(test)] mod tests { HERE case!(one, 1); }",
		"impl From<u16> for Cart { fn from(_: u16) -> Self { Cart } }": "HERE impl From<u8> for Cart {\n/// ~~~\n/// Cart::from(1);\n/// ~~~\nfn from(_: u8) -> Self { Cart } }",
	} {
		before, after := strings.Replace(old, "HERE", "", 1), strings.Replace(old, "HERE", added, 1)
		if got := syntax.ChangedTest(before, after); got != "" {
			t.Errorf("got %q for %s", got, after)
		}
	}
}

func TestImplsOfOneTypeKeepTheirOwnDoctests(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	headers := []string{"impl<'a, T> Items for &'a Cart<T>", "impl<'a, T> Items for &'a mut Cart<T>", "impl<T> Items for Cart<T>", "impl Cart<u8>", "impl Cart<u16>"}
	write := func(order []int, documented int, reword *strings.Replacer) (source string) {
		for _, at := range order {
			docs := ""
			if documented>>at&1 == 1 {
				docs = fmt.Sprintf("/// ~~~\n/// check(%d);\n/// ~~~\n", at)
			}
			source += reword.Replace(headers[at]+" {\n") + docs + "fn items(self) { 1 }\n}\n"
		}
		return source
	}
	for range 200 {
		order, documented, same := random.Perm(len(headers)), random.IntN(1<<len(headers)), strings.NewReplacer()
		before := write(order[1:], documented, same)
		for fix, after := range map[string]string{
			"mends a body":   strings.Replace(before, "{ 1 }", "{ 2 }", 1),
			"adds an impl":   write(order, documented&^(1<<order[0]), same),
			"reorders":       write(append(slices.Clone(order[2:]), order[1]), documented, same),
			"rewords bounds": write(order[1:], documented, strings.NewReplacer("T> Items", "T: Clone> Items")),
		} {
			if red := syntax.WithTests(before, after); red != before || syntax.WithTests(after, before) != after || syntax.ChangedTest(before, after) != "" {
				t.Fatalf("a fix that only %s changes the tests of\n%s\nto\n%s", fix, before, red)
			}
		}
	}
}

func TestWhatAParentIsGivenCompiles(t *testing.T) {
	rustc := needs.Program(t, "rustc")
	const test = "#[test] fn t() { let _: Fault = Limit.into(); let _ = (Fault::String, Bits::High, BTreeSet::<u8>::new()); }\n"
	got := syntax.Declare(map[string]syntax.Versions{"src/lib.rs": {
		Before: `use std::collections::{HashMap, HashSet};
enum Fault { Old(String) }
enum Bits { Low = 1 << 0 }
impl From<u8> for Fault { fn from(_: u8) -> Self { todo!() } }
fn old(_: HashMap<u8, u8>, _: HashSet<u8>) {}
`,
		After: `use std::{collections::{BTreeSet, HashMap}, fmt::{self}};
mod limit { pub struct Limit; }
pub use limit::*;
macro_rules! high { () => { 1 << 1 } }
enum Fault { Old(String), String }
enum Bits { Low = 1 << 0, High = high!() }
impl From<Limit> for Fault { fn from(_: Limit) -> Self { let _ = fmt::Error; Fault::String } }
impl From<u8> for Fault { fn from(_: u8) -> Self { todo!() } }
mod errors { pub struct Unused; }
`,
	}}, []string{test}, nil)["src/lib.rs"]
	check := exec.Command(rustc, "--edition=2021", "--test", "--emit=metadata", "--out-dir", t.TempDir(), "-")
	check.Stdin = strings.NewReader(got + test)
	if out, err := check.CombinedOutput(); err != nil || strings.Contains(got, "Unused") {
		t.Errorf("%v: %s\n%s", err, out, got)
	}
}

func FuzzAnySourceIsRead(f *testing.F) {
	for end := range len(file) {
		f.Add(file[:end])
	}
	f.Fuzz(func(t *testing.T, source string) {
		probed, _ := new(syntax.Probes).Add(source)
		lines := strings.Count(source, "\n")
		if strings.Count(probed, "\n") != lines || strings.Count(syntax.Plain(source, false), "\n") > lines || syntax.ChangedTest(source, source) != "" {
			t.Errorf("%q is misread", source)
		}
		syntax.WithTests(source, file)
		syntax.Declare(map[string]syntax.Versions{"a.rs": {Before: source, After: file}, "b.rs": {Before: file, After: source}}, []string{source}, nil)
	})
}
