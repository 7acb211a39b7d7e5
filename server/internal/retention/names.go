package retention

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

const (
	// erased stands where a name was.
	erased = "[erased]"
	// A shorter number in text is more often a line or a status than a customer.
	minNumberLength = 4
)

// names are what stands for one customer.
type names struct {
	all []string
	// pattern finds them in text, in any letter case. It is nil if none can be told from other text.
	pattern *regexp.Regexp
	// lower rules out most text faster than pattern can.
	lower []string
}

func newNames(all []string) names {
	n := names{all: all}
	var quoted []string
	for _, name := range slices.SortedFunc(slices.Values(all), func(a, b string) int { return len(b) - len(a) }) {
		if name != erased && (len(name) >= minNumberLength || strings.Trim(name, "0123456789") != "") {
			quoted, n.lower = append(quoted, regexp.QuoteMeta(name)), append(n.lower, strings.ToLower(name))
		}
	}
	if len(quoted) > 0 {
		n.pattern = regexp.MustCompile(`(?i)` + strings.Join(quoted, "|"))
	}
	return n
}

func (n names) isOne(value string) bool { return slices.Contains(n.all, value) }

func (n names) inTransaction(t *pb.Transaction) bool {
	return slices.ContainsFunc([]string{t.GetCustomerId(), t.GetRequesterId(), t.GetFromAccount(), t.GetToAccount()}, n.isOne)
}

func (n names) inText(text string) bool { return n.replace(text) != text }

// replace erases each name that is not part of a longer word, so that cust_1 leaves cust_10 alone.
func (n names) replace(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(n.lower, func(name string) bool { return strings.Contains(lower, name) }) {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, found := range n.pattern.FindAllStringIndex(text, -1) {
		before, after := text[:found[0]], text[found[1]:]
		last, _ := utf8.DecodeLastRuneInString(before)
		next, _ := utf8.DecodeRuneInString(after)
		if (!inWord(last) || escape.MatchString(before[max(0, len(before)-6):])) && !inWord(next) {
			out.WriteString(text[copied:found[0]] + erased)
			copied = found[1]
		}
	}
	return out.String() + text[copied:]
}

// escape matches what ends in a letter or digit and yet parts two words: \n or \u003c in JSON, %20 in a URL.
var escape = regexp.MustCompile(`(\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-F]{2})$`)

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
