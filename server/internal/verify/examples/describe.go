package examples

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language/example"
)

const (
	namePrefix = "example-"
	// Lengths, in characters, at which a call, a result and a varied text are cut.
	longestCall, longestResult, longestQuote = 240, 100, 32
	// leadIn is how much of two long results is kept before the place where they part.
	leadIn = 30
)

func (s *search) describe(seen *observation) *pb.Example {
	before, after := results(seen.pair, s.showsInState())
	described := &pb.Example{
		Kind: seen.kind(), Call: printable(seen.after.Text, longestCall), Given: printable(seen.given, longestCall), Before: before, After: after,
		Test: printable(seen.seed.Name, longestCall), FromReproducer: seen.nearReproducer(), Path: printable(seen.after.Path, 1024), Line: int32(seen.after.Line),
	}
	if seen.input != nil {
		described.Variation = printable(variationText(seen.input.Input, seen.variation.Text), longestCall)
	}
	if seen.variation.partner != nil {
		described.Variation += " and the reverse"
	}
	sum := sha256.Sum256(fmt.Append(nil, seen.seed.ID, seen.given, seen.after.Text, described.Variation))
	described.Name = fmt.Sprintf("%s%x", namePrefix, sum[:3])
	return described
}

// printable keeps spaces as they are, since they may be the very thing that was varied.
func printable(raw string, limit int) string {
	return cut(text.Printable(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(raw)), limit)
}

// cut keeps a text to so many characters.
func cut(whole string, limit int) string {
	if runes := []rune(whole); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return whole
}

// results gives each side's result. The state is added only where it is all there is to see, or
// where the bug itself lies in it.
func results(p *pair, inState bool) (before, after string) {
	before, after = p.before.Result, p.after.Result
	switch {
	case !p.differs() && p.broke():
		before = after
	case !p.differs() && p.differsInState():
		before, after = withState(before, without(p.before.State, p.after.State)), withState(after, without(p.after.State, p.before.State))
	case before == "" || after == "" || inState && !p.differs():
		before, after = withState(before, p.before.State), withState(after, p.after.State)
	}
	if a, b := withPlainJSON(before), withPlainJSON(after); (a == b) == (before == after) {
		before, after = a, b
	}
	// Of long results, show where they part.
	a, b := []rune(before), []rune(after)
	if start, _ := commonEnds(a, b); before != after && start > longestResult-leadIn {
		before, after = "…"+string(a[start-leadIn:]), "…"+string(b[start-leadIn:])
	}
	return printable(before, longestResult), printable(after, longestResult)
}

// quotedJSON matches a string that holds a JSON object: "{\"id\":7}\n".
var quotedJSON = regexp.MustCompile(`"\[?\{\\"(\\.|[^"\\])*"`)

// withPlainJSON spares the reader the backslashes.
func withPlainJSON(result string) string {
	return quotedJSON.ReplaceAllStringFunc(result, func(escaped string) string {
		if plain, err := strconv.Unquote(escaped); err == nil {
			return strings.TrimSpace(plain)
		}
		return escaped
	})
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func withState(result string, state []string) string {
	switch sets := "sets " + strings.Join(state, ", "); {
	case len(state) == 0 && result == "":
		return "returns"
	case len(state) == 0:
		return result
	case result == "":
		return sets
	default:
		return result + ", and " + sets
	}
}

// variationText says what was varied: `"kB" as "kb"`, `limit 5 as 6`.
func variationText(in example.Input, to string) string {
	was, label := in.Value.Text, strings.TrimLeft(in.Label+" ", " ")
	switch in.Value.Kind {
	case example.Name:
		return was + " as " + to
	case example.List:
		return label + listText(strings.Split(was, ","), strings.FieldsFunc(to, func(r rune) bool { return r == ',' }))
	case example.String, example.Bytes:
		if len(was) > longestQuote/2 && len(to) > longestQuote/2 {
			a, b := tokens(was), tokens(to)
			start, end := commonEnds(a, b)
			// A token on either side says where.
			start, end = max(start-1, 0), max(end-1, 0)
			was, to = strings.Join(a[start:len(a)-end], ""), strings.Join(b[start:len(b)-end], "")
		}
		return quoted(was) + " as " + quoted(to)
	}
	return label + was + " as " + to
}

func quoted(value string) string {
	value = cut(value, longestQuote)
	if strings.Contains(value, `"`) && strconv.CanBackquote(value) {
		return "`" + value + "`"
	}
	return strconv.Quote(value)
}

func listText(was, now []string) string {
	start, _ := commonEnds(was, now)
	switch len(now) {
	case 0:
		return "left empty"
	case len(was):
		return "in another order"
	case len(was) - 1:
		return fmt.Sprintf("item %d left out", start+1)
	case len(was) + 1:
		return fmt.Sprintf("item %d twice", start)
	}
	return fmt.Sprintf("%s in place of %d", text.Count(len(now), "item"), len(was))
}

var questionTexts = map[pb.ExampleKind]struct{ kind, message string }{
	pb.ExampleKind_EXAMPLE_KIND_CRASHES:       {"new-crash", "%s crashes with the patch, and did not without it."},
	pb.ExampleKind_EXAMPLE_KIND_HANGS:         {"new-hang", "%s does not return with the patch, and did without it."},
	pb.ExampleKind_EXAMPLE_KIND_STILL_CRASHES: {"same-crash", "%s still crashes as the reproducer did."},
}

func (s *search) question(described *pb.Example, seen *observation) *pb.Question {
	texts := questionTexts[described.GetKind()]
	asked := &pb.Question{Name: described.GetName(), Kind: texts.kind, Message: fmt.Sprintf(texts.message, described.GetCall()), Evidence: wording.Example(described)}
	file := fileOf(seen.after.Where)
	if line, err := strconv.ParseInt(strings.TrimPrefix(seen.after.Where, file+":"), 10, 32); err == nil && s.After.Has(file) {
		asked.Path, asked.Line = printable(file, 1024), int32(line)
	}
	return asked
}
