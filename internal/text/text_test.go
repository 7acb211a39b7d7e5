package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/patchlane/patchlane/internal/text"
)

func TestClipIsAlwaysValidAndSaysWhenItCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw, limit := rapid.SliceOf(rapid.Byte()).Draw(t, "raw"), rapid.IntRange(0, 20).Draw(t, "limit")
		if got := text.Clip(raw, limit); !utf8.ValidString(got) || strings.Contains(got, "bytes cut") != (len(raw) > limit) {
			t.Fatalf("%q", got)
		}
	})
}

func TestWriting(t *testing.T) {
	for _, test := range [][2]string{
		{text.Printable("a\x1b[2J\u202eb\r\n\tc"), "a\uFFFD[2J\uFFFDb\n\tc"},
		{text.Line("one\n two  three", 9), "one two …"},
		{text.Count(1, "test") + ", " + text.Count(0, "file"), "1 test, 0 files"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
