package patterns

import (
	"go/token"
	"regexp"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// habits is how the module is usually written. A bug tends to read oddly and to leave something
// declared but unused, and its fix tends to read like the code around it.
type habits struct {
	phrases map[[3]string]int
	names   map[string]int
}

// mostCredit is the most that surprise takes off a cost.
const mostCredit = 1.5

func readHabits(packages map[*program.Package]bool) *habits {
	h := &habits{phrases: map[[3]string]int{}, names: map[string]int{}}
	for pkg := range packages {
		for _, file := range pkg.Files {
			tokens := tokenize(commentOrString.ReplaceAllStringFunc(file.Source, func(match string) string {
				if match[0] == '/' {
					return ""
				}
				return match
			}))
			for i, word := range tokens {
				h.names[word]++
				if i >= 2 {
					h.phrases[[3]string(tokens[i-2:])]++
				}
			}
		}
	}
	return h
}

var commentOrString = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`")

// tokenize is looser than go/scanner, since it is given fragments, and many times quicker to start.
func tokenize(source string) []string {
	const operators = "+-*/%&|^<>=!:"
	isWord := func(c byte) bool {
		return c == '_' || c >= 0x80 || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	tokens := make([]string, 0, len(source)/3)
	for start := 0; start < len(source); {
		c, end := source[start], start+1
		switch {
		case isWord(c):
			for end < len(source) && isWord(source[end]) {
				end++
			}
		case c == '"' || c == '\'':
			for end < len(source) && source[end] != c && source[end] != '\n' {
				if source[end] == '\\' {
					end++
				}
				end++
			}
			end = min(end+1, len(source))
		case strings.IndexByte(operators, c) >= 0:
			for end < len(source) && strings.IndexByte(operators, source[end]) >= 0 {
				end++
			}
		}
		if c > ' ' {
			tokens = append(tokens, source[start:end])
		}
		start = end
	}
	return tokens
}

// surprise is negative for an edit that makes the code more usual.
func (h *habits) surprise(splices []program.Splice) float64 {
	var added, removed []string
	oddness := 0.0
	for _, splice := range splices {
		before, after := h.around(splice)
		weight := 1 / float64(len(splices))
		if len(after) > len(before)+2 {
			weight /= 2 // Code that was lost is new to the module, however right it is.
		}
		oddness += weight * h.oddness(before, after)
		added, removed = append(added, after...), append(removed, before...)
	}
	for _, word := range removed {
		if h.names[word] == 2 && token.IsIdentifier(word) && count(added, word) < count(removed, word) {
			return oddness + orphanCredit(word)/2
		}
	}
	return oddness
}

// credit is for using one of the module's names that is declared and used nowhere.
func (h *habits) credit(name string) float64 {
	if h.names[name] == 1 {
		return orphanCredit(name)
	}
	return 0
}

// orphanCredit is small for most exported names, which a library need not use itself.
func orphanCredit(name string) float64 {
	if !token.IsExported(name) || strings.HasPrefix(name, "Err") {
		return 2.2
	}
	return 0.6
}

// around returns the tokens of a splice's lines, before and after it.
func (h *habits) around(splice program.Splice) (before, after []string) {
	if splice.Statements {
		return nil, tokenize(splice.Text)
	}
	source := splice.File.Source
	head := source[strings.LastIndexByte(source[:splice.From], '\n')+1 : splice.From]
	tail, _, _ := strings.Cut(source[splice.To:], "\n")
	tail, _, _ = strings.Cut(tail, "//")
	head, tail = head[max(0, len(head)-80):], tail[:min(len(tail), 80)]
	return tokenize(head + source[splice.From:splice.To] + tail), tokenize(head + splice.Text + tail)
}

// oddness compares the phrases that go with those that come, each by the share of them that is
// found nowhere else in the module. It lies between -1.5 and 1.5.
func (h *habits) oddness(before, after []string) float64 {
	head, tail := 0, 0
	for head < min(len(before), len(after)) && before[head] == after[head] {
		head++
	}
	for head+tail < min(len(before), len(after)) && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	unseen := func(tokens []string, own int) float64 {
		tokens = tokens[max(0, head-2) : len(tokens)-max(0, tail-2)]
		if len(tokens) < 3 {
			return 0.3
		}
		odd := 0
		for i := range len(tokens) - 2 {
			if h.phrases[[3]string(tokens[i:])] <= own {
				odd++
			}
		}
		return float64(odd) / float64(len(tokens)-2)
	}
	return 1.5 * (unseen(after, 0) - unseen(before, 1))
}

func count(words []string, word string) (n int) {
	for _, other := range words {
		if other == word {
			n++
		}
	}
	return n
}
