package examples

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// variation is another value for an input.
type variation struct {
	example.Value
	way way
	// further is set if it was made from another variation.
	further bool
	// partner, if set, is another input that gets this one's own value.
	partner *input
	// edit says what sort of thing was put in the place of what, and strange that no test gives the
	// input's slot a character of that sort, or a fraction.
	edit    string
	strange bool
	// place is the first token that it changes in a text.
	place int
}

// way is how a variation was made. Earlier ways keep closer to the test's own meaning.
type way int

const (
	nudged way = iota
	sibling
	constant
	swapped
	shorter
	longer
	repeated
	moved
	extreme
)

const (
	mostSiblings  = 200
	mostConstants = 24
	mostReported  = 2
	mostTelling   = 3
	// longestConstant leaves out messages.
	longestConstant = 24
)

// vocabulary holds the values that the tests and the changed code suggest.
type vocabulary struct {
	// slots holds the values that the tests give to each slot.
	slots map[string][]example.Value
	// numbers and texts are constants: the patch's own first, then those of the code around it.
	numbers, texts []string
	// suspects holds the sorts of character that set the reproducer's inputs apart from the other tests'.
	suspects string
	// reported holds the reproducer's inputs, and telling the tokens in them that the other tests' lack.
	reported, telling []string
}

func newVocabulary(base, patch *side) *vocabulary {
	v := &vocabulary{slots: map[string][]example.Value{}}
	for _, wanted := range []nearness{onEditedLine, inChangedFunction, inChangedFile} {
		for _, on := range []*side{patch, base} {
			near := on.nearness()
			for _, literal := range on.Literals {
				if near[place{literal.Path, literal.Line}] == wanted {
					v.addConstant(literal.Value, wanted == onEditedLine)
				}
			}
		}
	}
	return v
}

// nearness is how close to the change a line is.
type nearness int

const (
	inChangedFile nearness = iota
	inChangedFunction
	onEditedLine
)

func (on *side) nearness() map[place]nearness {
	near := map[place]nearness{}
	for _, block := range on.Blocks {
		for _, line := range block.Lines {
			if block.Changed {
				near[place{block.Path, line}] = inChangedFunction
			}
		}
	}
	for name, lines := range on.subject.Changed {
		for _, line := range lines {
			near[place{name, line}] = onEditedLine
		}
	}
	return near
}

func (v *vocabulary) addConstant(value example.Value, edited bool) {
	add := func(list *[]string, text string) {
		if text != "" && len(*list) < mostConstants && !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	isMessage := strings.Count(strings.TrimSpace(value.Text), " ") > 1 || len(value.Text) > 1 && strings.Contains(value.Text, "%")
	switch {
	case value.Kind == example.Int || value.Kind == example.Float:
		add(&v.numbers, value.Text)
	case value.Kind != example.String || isMessage:
		return
	case len(value.Text) <= longestConstant:
		add(&v.texts, value.Text)
	}
	// An edited pattern, or set of characters, matters by its parts.
	if edited && value.Kind == example.String {
		for _, part := range tokens(value.Text) {
			add(&v.texts, part)
		}
	}
}

func (v *vocabulary) learn(inputs []example.Input) {
	for _, in := range inputs {
		if known := v.slots[in.Slot]; len(known) < mostSiblings && !slices.Contains(known, in.Value) {
			v.slots[in.Slot] = append(known, in.Value)
		}
	}
}

// variations returns other values for an input. Any first few are of different sorts.
func (v *vocabulary) variations(in example.Input) []variation {
	var siblings []string
	for _, other := range v.slots[in.Slot] {
		if other.Kind == in.Value.Kind && other != in.Value {
			siblings = append(siblings, other.Text)
		}
	}
	var ways []family
	switch was := in.Value.Text; in.Value.Kind {
	case example.String, example.Bytes:
		ways = v.textVariations(was, siblings)
	case example.Int, example.Float:
		ways = v.numberVariations(in.Value, siblings)
	case example.Bool:
		ways = []family{{nudged, []string{"true", "false"}}}
	case example.List:
		ways = listVariations(was)
	case example.Name:
		ways = []family{{swapped, in.Choices}}
	}
	return interleave(in.Value, ways)
}

// reportedFirst puts the reproducer's own values first, to meet the options and the state of other tests.
func (v *vocabulary) reportedFirst(texts []string) []string {
	first := measure.Where(texts, func(text string) bool { return slices.Contains(v.reported, text) })
	return append(first[:min(len(first), mostReported)], texts...)
}

// family is values made in one way, the best first.
type family struct {
	way   way
	texts []string
}

// interleave takes a value from each family in turn.
func interleave(was example.Value, families []family) (all []variation) {
	known := map[string]bool{was.Text: true}
	for turn, more := 0, true; more; turn++ {
		more = false
		for _, from := range families {
			if turn >= len(from.texts) {
				continue
			}
			more = true
			if text := from.texts[turn]; !known[text] {
				known[text] = true
				all = append(all, variation{Value: example.Value{Kind: was.Kind, Text: text}, way: from.way})
			}
		}
	}
	return all
}

func listVariations(was string) []family {
	if was == "" {
		return nil
	}
	items := strings.Split(was, ",")
	join := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), ",") }
	last := len(items) - 1
	fewer, more := []string{join(items[:last]), "", items[0]}, []string{join(items, items[last:]), join(items, items)}
	for i := range items[:min(last, 8)] {
		fewer, more = append(fewer, join(items[:i], items[i+1:])), append(more, join(items[:i+1], items[i:]))
	}
	reversed := slices.Clone(items)
	slices.Reverse(reversed)
	return []family{{shorter, fewer}, {longer, more}, {swapped, []string{join(reversed), join(items[1:], items[:1])}}}
}
