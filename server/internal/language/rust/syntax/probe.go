package syntax

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Probes adds calls to source, which tell the statements that run. Every line keeps its number.
type Probes struct {
	// Function is the path of what a probe calls with its number.
	Function string
	// Count is how many there are so far.
	Count int
}

// Add returns a file with probes in its functions, and the probe that speaks for each executable line.
// Tests, macros and whatever may run at compile time get none.
func (p *Probes) Add(source string) (string, map[int]int) {
	w := &prober{Probes: p, source: source, lines: map[int]int{}}
	for at := range len(source) {
		if source[at] == '\n' {
			w.breaks = append(w.breaks, at)
		}
	}
	parse(source).each(false, func(it *item, inTest bool) {
		if !inTest {
			w.function(it)
		}
	})
	return apply(source, w.edits), w.lines
}

type prober struct {
	*Probes
	source string
	breaks []int
	edits  []edit
	lines  map[int]int
}

func (w *prober) line(t token) int { return sort.SearchInts(w.breaks, t.start) + 1 }

func (w *prober) function(it *item) {
	if it.kind != "fn" || slices.ContainsFunc(it.code[:keywordAt(it.code)], func(t token) bool { return t.text == "const" }) {
		return
	}
	if body := it.code[len(it.code)-1]; body.text == "{" {
		w.block(body.inside)
	}
}

func (w *prober) probe(before token, opening string) int {
	w.edits = append(w.edits, edit{before.start, before.start, fmt.Sprintf("%s%s(%d); ", opening, w.Function, w.Count)})
	w.Count++
	return w.Count - 1
}

func (w *prober) block(tokens []token) {
	for len(tokens) > 0 {
		it := parseItem(w.source, tokens)
		isItem := it.kind != "macro" && it.kind != "{" && textAt(it.code, 0) != "union" && textAt(it.code, 1) != "{"
		if isItem {
			w.function(it)
			tokens = tokens[len(it.tokens):]
			continue
		}
		attributes := len(it.tokens) - len(it.code)
		end := attributes + endOfStatement(tokens[attributes:])
		// A probe would run even where an attribute leaves its statement out.
		if attributes == 0 && tokens[0].text != ";" {
			w.expression(tokens[:end], w.probe(tokens[0], ""))
		}
		tokens = tokens[end:]
	}
}

const blockKeywords = "if match while for loop unsafe {"

func endOfStatement(tokens []token) int {
	endsWithBlock := isOneOf(textAt(tokens, 0), blockKeywords)
	for at, t := range tokens {
		startsAnother := at+1 < len(tokens) && (tokens[at+1].kind == word && !isOneOf(tokens[at+1].text, "else as in") || tokens[at+1].text == "#")
		if t.text == ";" || t.text == "{" && endsWithBlock && startsAnother {
			return at + 1
		}
	}
	return len(tokens)
}

// expression gives its lines to a probe, and looks for the blocks within it.
func (w *prober) expression(tokens []token, probe int) {
	// awaiting holds the keywords whose braces are still to come.
	var awaiting []string
	for at, t := range tokens {
		previous, next := textAt(tokens, at-1), textAt(tokens, at+1)
		isMacro := previous == "!" && at > 1 && tokens[at-2].kind == word && !isOneOf(tokens[at-2].text, "if while match return")
		switch {
		case t.kind != group:
			w.claim(t, probe)
			if isOneOf(t.text, "if while for match") && next != "<" {
				awaiting = append(awaiting, t.text)
			}
		case isMacro || previous == "const":
			walk(t.inside, func(inner token) { w.claim(inner, probe) })
		case t.text != "{" || isOneOf(next, "= in") || next == "|" && previous != "|":
			w.expression(t.inside, probe)
		case at == 0 || isOneOf(previous, "else loop unsafe async move | = ,"):
			w.block(t.inside)
		case len(awaiting) == 0:
			w.expression(t.inside, probe)
		default:
			if awaiting[len(awaiting)-1] == "match" {
				w.arms(t.inside)
			} else {
				w.block(t.inside)
			}
			awaiting = awaiting[:len(awaiting)-1]
		}
	}
}

func (w *prober) claim(t token, probe int) {
	if _, claimed := w.lines[w.line(t)]; !claimed && (t.kind == word || t.kind == literal) && t.text != "else" {
		w.lines[w.line(t)] = probe
	}
}

func (w *prober) arms(tokens []token) {
	isArrow := func(t token) bool { return t.text == "=>" }
	for arrow := slices.IndexFunc(tokens, isArrow); arrow >= 0 && arrow+1 < len(tokens); arrow = slices.IndexFunc(tokens, isArrow) {
		tokens = tokens[arrow+1:]
		if tokens[0].text == "{" {
			w.block(tokens[0].inside)
			continue
		}
		// The arm ends at the last comma before the next one's arrow. One that ends in a block needs no comma.
		end := slices.IndexFunc(tokens, isArrow)
		if end < 0 {
			end = len(tokens)
		}
		if end < len(tokens) || tokens[end-1].text == "," {
			for end--; end > 0 && tokens[end].text != ","; {
				end--
			}
		}
		if end > 0 && !strings.HasPrefix(tokens[0].text, "#") {
			w.expression(tokens[:end], w.probe(tokens[0], "{ "))
			w.edits = append(w.edits, edit{tokens[end-1].end, tokens[end-1].end, " }"})
		}
	}
}
