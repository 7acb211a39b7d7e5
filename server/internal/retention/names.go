package retention

import (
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
	all   []string
	exact map[string]bool
	// folded holds those that can be told from other text, and lengths their sizes, the longest first.
	folded  map[string]bool
	lengths []int
}

func newNames(all []string) names {
	n := names{all: all, exact: map[string]bool{}, folded: map[string]bool{}}
	for _, name := range all {
		n.exact[name] = true
		if name == erased || len(name) < minNumberLength && strings.Trim(name, "0123456789") == "" {
			continue
		}
		n.folded[fold(name)] = true
		if !slices.Contains(n.lengths, len(name)) {
			n.lengths = append(n.lengths, len(name))
		}
	}
	slices.SortFunc(n.lengths, func(a, b int) int { return b - a })
	return n
}

func (n names) isOne(value string) bool { return n.exact[value] }

func (n names) inTransaction(t *pb.Transaction) bool {
	return slices.ContainsFunc([]string{t.GetCustomerId(), t.GetRequesterId(), t.GetFromAccount(), t.GetToAccount()}, n.isOne)
}

func (n names) inText(text string) bool { return n.replace(text) != text }

// replace erases each name, in any letter case, that is not part of a longer word: cust_1 leaves
// cust_10 alone. Its cost does not grow with the number of names.
func (n names) replace(text string) string {
	var out strings.Builder
	folded, copied := fold(text), 0
	for start := range folded {
		if start < copied || !startsWord(folded, start) {
			continue
		}
		for _, length := range n.lengths {
			end := start + length
			if end > len(folded) || !n.folded[folded[start:end]] {
				continue
			}
			if next, _ := utf8.DecodeRuneInString(folded[end:]); !inWord(next) {
				out.WriteString(text[copied:start] + erased)
				copied = end
				break
			}
		}
	}
	return out.String() + text[copied:]
}

// startsWord knows the escapes that end in a letter or digit and yet part two words: \n and \u003c in
// JSON, and %20 in a URL.
func startsWord(text string, at int) bool {
	last, _ := utf8.DecodeLastRuneInString(text[:at])
	return !inWord(last) ||
		at >= 2 && text[at-2] == '\\' && strings.ContainsRune("nrt", last) ||
		at >= 6 && text[at-6:at-4] == `\u` ||
		at >= 3 && text[at-3] == '%'
}

// fold returns text in lower case with every byte in its place, whether or not it is UTF-8.
func fold(text string) string {
	folded := []byte(text)
	for i, r := range text {
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) == utf8.RuneLen(r) {
			utf8.EncodeRune(folded[i:], lower)
		}
	}
	return string(folded)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
