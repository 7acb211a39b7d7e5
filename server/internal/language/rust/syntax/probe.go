package syntax

import (
	"fmt"

	"github.com/patchlane/patchlane/server/internal/language/internal/lex"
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
	w := &prober{Probes: p, source: source, line: lineFinder(source), lines: map[int]int{}}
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
	line   func(token) int
	edits  []edit
	lines  map[int]int
}

func (w *prober) function(it *item) {
	if it.kind != "fn" || lex.Index(it.code[:keywordAt(it.code)], "const") >= 0 {
		return
	}
	if body := it.code[len(it.code)-1]; body.Text == "{" {
		w.block(body.Inside)
	}
}

func (w *prober) probe(before token, opening string) int {
	w.edits = append(w.edits, edit{before.Start, before.Start, fmt.Sprintf("%s%s(%d); ", opening, w.Function, w.Count)})
	w.Count++
	return w.Count - 1
}

func (w *prober) block(tokens []token) {
	for len(tokens) > 0 {
		it := parseItem(w.source, tokens)
		isItem := it.kind != "macro" && it.kind != "{" && lex.TextAt(it.code, 0) != "union" && lex.TextAt(it.code, 1) != "{"
		if isItem {
			w.function(it)
			tokens = tokens[len(it.tokens):]
			continue
		}
		attributes := len(it.tokens) - len(it.code)
		end := attributes + endOfStatement(tokens[attributes:])
		// A probe would run even where an attribute leaves its statement out.
		if attributes == 0 && tokens[0].Text != ";" {
			w.expression(tokens[:end], w.probe(tokens[0], ""))
		}
		tokens = tokens[end:]
	}
}

const blockKeywords = "if match while for loop unsafe {"

func endOfStatement(tokens []token) int {
	endsWithBlock := isOneOf(lex.TextAt(tokens, 0), blockKeywords)
	for at, t := range tokens {
		startsAnother := at+1 < len(tokens) && (tokens[at+1].Kind == lex.Word && !isOneOf(tokens[at+1].Text, "else as in") || tokens[at+1].Text == "#")
		if t.Text == ";" || t.Text == "{" && endsWithBlock && startsAnother {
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
		previous, next := lex.TextAt(tokens, at-1), lex.TextAt(tokens, at+1)
		isMacro := previous == "!" && at > 1 && tokens[at-2].Kind == lex.Word && !isOneOf(tokens[at-2].Text, "if while match return")
		switch {
		case t.Kind != lex.Group:
			w.claim(t, probe)
			if isOneOf(t.Text, "if while for match") && next != "<" {
				awaiting = append(awaiting, t.Text)
			}
		case isMacro || previous == "const":
			lex.Walk(t.Inside, func(inner token) { w.claim(inner, probe) })
		case t.Text != "{" || isOneOf(next, "= in") || next == "|" && previous != "|":
			w.expression(t.Inside, probe)
		case at == 0 || isOneOf(previous, "else loop unsafe async move | = ,"):
			w.block(t.Inside)
		case len(awaiting) == 0:
			w.expression(t.Inside, probe)
		default:
			if awaiting[len(awaiting)-1] == "match" {
				w.arms(t.Inside)
			} else {
				w.block(t.Inside)
			}
			awaiting = awaiting[:len(awaiting)-1]
		}
	}
}

func (w *prober) claim(t token, probe int) {
	if _, claimed := w.lines[w.line(t)]; !claimed && (t.Kind == lex.Word || t.Kind == lex.Literal) && t.Text != "else" {
		w.lines[w.line(t)] = probe
	}
}

func (w *prober) arms(body []token) {
	for _, arm := range armsOf(body) {
		switch value := arm.tokens[len(arm.pattern)+1:]; {
		case len(value) == 0 || value[0].Text == "#":
		case len(value) == 1 && value[0].Text == "{":
			w.block(value[0].Inside)
		default:
			w.expression(value, w.probe(value[0], "{ "))
			end := value[len(value)-1].End
			w.edits = append(w.edits, edit{end, end, " }"})
		}
	}
}
