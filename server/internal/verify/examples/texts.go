package examples

import (
	"cmp"
	"hash/fnv"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// token matches a run of digits, of letters or of spaces, or one other character.
var token = regexp.MustCompile(`(?s)[0-9]+|\pL+| +|.`)

func tokens(text string) []string { return token.FindAllString(text, -1) }

type class int

const (
	digits class = iota
	letters
	marks
)

func classOf(token string) class {
	switch first, _ := utf8.DecodeRuneInString(token); {
	case first >= '0' && first <= '9':
		return digits
	case unicode.IsLetter(first):
		return letters
	}
	return marks
}

// Of a long text only some tokens are varied, and only some others are tried in their place.
const mostPlaces, mostSwaps = 24, 8

// editor makes texts that differ from one in a single place.
type editor struct {
	parts []string
	// places are the tokens to vary, in an order that spreads any first few over the text.
	places []int
}

func newEditor(text string) editor {
	parts, seed := tokens(text), fnv.New64a()
	seed.Write([]byte(text))
	places := rand.New(rand.NewPCG(seed.Sum64(), 0)).Perm(len(parts))
	return editor{parts, places[:min(len(places), mostPlaces)]}
}

// each replaces each token by each of the texts that edit gives: every place's first, then every second.
func (e editor) each(edit func(token string) []string) (texts []string) {
	edits := make([][]string, len(e.places))
	for i, at := range e.places {
		edits[i] = slices.DeleteFunc(edit(e.parts[at]), func(to string) bool { return to == e.parts[at] })
	}
	for turn, more := 0, true; more; turn++ {
		more = false
		for i, at := range e.places {
			if turn < len(edits[i]) {
				more, texts = true, append(texts, e.join(0, at)+edits[i][turn]+e.join(at+1, len(e.parts)))
			}
		}
	}
	return texts
}

func (e editor) join(from, to int) string { return strings.Join(e.parts[from:to], "") }

func (v *vocabulary) textVariations(was string, siblings []string) []family {
	e := newEditor(was)
	slices.SortStableFunc(siblings, func(a, b string) int { return cmp.Compare(shared(b, was), shared(a, was)) })
	siblings = v.reportedFirst(siblings)
	var theirs []string
	for _, other := range siblings {
		for _, part := range tokens(other) {
			if len(theirs) < mostSiblings && !slices.Contains(theirs, part) && !slices.Contains(e.parts, part) {
				theirs = append(theirs, part)
			}
		}
	}
	var around []string
	for _, text := range v.texts {
		around = append(around, was+text, text+was, text)
	}
	return []family{
		{nudged, e.each(nudgeNumber)},
		{nudged, e.each(nudgeWord)},
		{sibling, siblings[:min(len(siblings), 3*mostSwaps)]},
		{shorter, shorterTexts(was, e)},
		{constant, e.each(v.constantsFor)},
		{swapped, e.each(func(token string) []string { return ofClass(theirs, token) })},
		{longer, []string{was + " ", was + was, " " + was, was + "é", "-" + was, was + "x", was + "0", "x" + was, was + "\n", strings.ToUpper(was), was + "\n" + was, was + "\t", "é" + was}},
		{constant, around},
		{longer, e.each(lengthenToken)},
		{swapped, e.each(func(token string) []string { return ofClass(e.parts, token) })},
		{repeated, e.repeats()},
		{moved, e.insertions(v.telling)},
		{swapped, e.each(otherMarks)},
	}
}

// repeats doubles each mark, alone and with what follows it, since a fix often mends only the first of a thing.
func (e editor) repeats() (texts []string) {
	for _, count := range []int{2, 1, 4, 3} {
		for _, at := range e.places {
			if at+count <= len(e.parts) && classOf(e.parts[at]) == marks {
				texts = append(texts, e.join(0, at+count)+e.join(at, len(e.parts)))
			}
		}
	}
	return texts
}

// insertions puts each piece at the end of the text, at its start, and between its tokens.
func (e editor) insertions(pieces []string) (texts []string) {
	for _, at := range slices.Concat([]int{len(e.parts), 0}, e.places) {
		for _, piece := range pieces {
			texts = append(texts, e.join(0, at)+piece+e.join(at, len(e.parts)))
		}
	}
	return texts
}

func otherMarks(token string) []string {
	switch {
	case classOf(token) != marks:
		return []string{token + ".", "_" + token, token + "-" + token, token + "/", "+" + token, token + "%", token + "😀"}
	case strings.TrimSpace(token) == "":
		return []string{"\t", "\n", " ", "\r\n"}
	}
	return []string{"x", " ", ".", "-", "/", ",", "_", ":"}
}

// shared counts the bytes with which two texts both start or both end.
func shared(a, b string) int {
	start, end := commonEnds([]byte(a), []byte(b))
	return start + end
}

func commonEnds[T comparable](a, b []T) (start, end int) {
	shortest := min(len(a), len(b))
	for start < shortest && a[start] == b[start] {
		start++
	}
	for start+end < shortest && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

func ofClass(candidates []string, token string) (same []string) {
	for _, other := range candidates {
		if len(same) < mostSwaps && classOf(other) == classOf(token) && !slices.Contains(same, other) {
			same = append(same, other)
		}
	}
	return same
}

func nudgeNumber(token string) []string {
	if classOf(token) != digits {
		return nil
	}
	return []string{addTo(token, 1), addTo(token, -1), "0", strings.Repeat("9", len(token)), addTo(token, 5)}
}

func nudgeWord(token string) []string {
	if classOf(token) != letters {
		return nil
	}
	runes := []rune(token)
	next := 'a'
	if last := runes[len(runes)-1]; last < 'z' && last != 'Z' {
		next = last + 1
	}
	return []string{string(runes[:len(runes)-1]) + string(next), strings.ToUpper(token), strings.ToLower(token), string(runes[:1])}
}

// addTo keeps a number's leading zeros: "007" and 1 make "008".
func addTo(number string, amount int64) string {
	n, ok := new(big.Int).SetString(number, 10)
	if !ok || n.Add(n, big.NewInt(amount)).Sign() < 0 {
		return number
	}
	if sum := n.String(); number[0] != '0' || len(sum) >= len(number) {
		return sum
	}
	return strings.Repeat("0", len(number)-len(n.String())) + n.String()
}

func lengthenToken(token string) []string {
	switch classOf(token) {
	case digits:
		return []string{token + "0", "0" + token, "-" + token, token + ".5", token + "000", token + "a", token + "e3", token + "00000000000000000000"}
	case letters:
		return []string{token + token, token + "1", token + "é", token + " "}
	}
	return []string{token + token, token + " ", " " + token}
}

func (v *vocabulary) constantsFor(token string) (texts []string) {
	texts = ofClass(v.texts, token)
	if classOf(token) == digits {
		for _, number := range v.numbers[:min(len(v.numbers), mostSwaps/2)] {
			texts = append(texts, number, addTo(number, 1), addTo(number, -1))
		}
	}
	for _, text := range v.texts[:min(len(v.texts), mostSwaps/2)] {
		texts = append(texts, token+text, text+token)
	}
	return texts
}

func shorterTexts(was string, e editor) []string {
	runes := []rune(was)
	if len(runes) == 0 {
		return nil
	}
	texts := []string{"", string(runes[:len(runes)-1]), string(runes[1:]), string(runes[:1])}
	for _, at := range e.places {
		texts = append(texts, e.join(0, at)+e.join(at+1, len(e.parts)), e.join(0, at), e.join(at, len(e.parts)))
		if at+1 < len(e.parts) {
			texts = append(texts, e.join(0, at)+e.join(at+2, len(e.parts)))
		}
	}
	return texts
}

// shortEnough is the length up to which a text is read at a glance.
const shortEnough = 16

// smaller returns texts that lack a half, a quarter or an eighth of a long one.
func smaller(was variation) []variation {
	if !isText(was.Value) || len(was.Text) <= shortEnough {
		return nil
	}
	e := newEditor(was.Text)
	var texts []string
	for pieces := 2; pieces <= 8; pieces *= 2 {
		for i := range pieces {
			texts = append(texts, e.join(0, i*len(e.parts)/pieces)+e.join((i+1)*len(e.parts)/pieces, len(e.parts)))
		}
	}
	all := interleave(was.Value, []family{{was.way, texts}})
	for i := range all {
		all[i].further = was.further
	}
	return all
}
