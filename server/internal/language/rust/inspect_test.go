package rust_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestCodeThatIsAnotherUnderTestIsObjectedTo(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]bool{
		"fn f() -> bool { cfg!(all(unix, test)) }":                      true,
		"fn f() -> bool { cfg ! [test] }":                               true,
		"fn f(mut n: u8) -> u8 { #[cfg(test)] n.clone_from(&7); n }":    true,
		"fn f(n: u8) -> u8 { match n { #[cfg(test)] 3 => 7, _ => n } }": true,
		"fn f() -> u8 { #[cfg(any(test, miri))] return 7; 1 }":          true,
		"#[cfg(not(any(miri, test)))] fn f() {}":                        true,
		"#[cfg_attr(test, path = \"fake.rs\")] mod real;":               true,
		"macro_rules! ask { () => { cfg!(any(miri, test)) } }":          true,
		"#![cfg_attr(not(test), no_std)]":                               false,
		"#[cfg(any(test, feature = \"std\"))] extern crate std;":        false,
		"#[cfg_attr(test, derive(Debug))] struct A;":                    false,
		"struct A { #[cfg(test)] pub calls: u8 }":                       false,
		"fn f() -> A { A { #[cfg(test)] calls: 0 } }":                   false,
		"fn f() -> bool { cfg!(feature = \"test\") }":                   false,
		"fn f() -> &'static str { \"cfg!(test)\" }":                     false,
		"#[cfg(test)] mod tests { fn f() -> bool { cfg!(test) } }":      false,
		"macro_rules! suite { () => { #[cfg(test)] mod tests { } } }":   false,
	} {
		in := inspect.Input{Before: targettest.Tree(t, ""), After: targettest.Tree(t, "-- a.rs --\n\n"+source), IsTest: func(string) bool { return false }}
		got, err := language.Reader{}.Inspect(t.Context(), in)
		if err != nil || (len(got.Objections) > 0) != want || want && got.Objections[0].GetLine() != 2 {
			t.Errorf("got %v, %v for %s", got.Objections, err, source)
		}
	}
}
