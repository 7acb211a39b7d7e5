// Package text makes untrusted output safe to store and to show.
package text

import (
	"fmt"
	"strings"
	"unicode"
)

// Clip returns valid UTF-8 of about limit bytes at most. It keeps both ends of longer text, since a
// failure's cause is at one or the other, and says how much it cut.
func Clip[T string | []byte](raw T, limit int) string {
	if len(raw) <= limit {
		return strings.ToValidUTF8(string(raw), "\uFFFD")
	}
	half := limit / 2
	joined := fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", raw[:half], len(raw)-2*half, raw[len(raw)-half:])
	return strings.ToValidUTF8(joined, "\uFFFD")
}

// Printable replaces the characters that would steer a terminal or reorder a line. It keeps line
// feeds and tabs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line returns s as one printable line of at most limit characters.
func Line(s string, limit int) string {
	if len(s) <= limit && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return s
	}
	line := []rune(Printable(strings.Join(strings.Fields(s), " ")))
	if len(line) > limit {
		return string(line[:limit-1]) + "…"
	}
	return string(line)
}

// Ends is Line for text whose cause may come last, as in a traceback: it cuts out the middle.
func Ends(s string, limit int) string {
	line := []rune(Line(s, len(s)))
	if len(line) <= limit {
		return string(line)
	}
	head := limit / 2
	return string(line[:head]) + "…" + string(line[len(line)-(limit-head-1):])
}

// Count returns a number with its noun: "1 test", "2 tests".
func Count[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
