package examples

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language/example"
)

// observation is a call that could be shown.
type observation struct {
	*pair
	seed  *seed
	trial trial
	// input and variation are unset for a call that the test makes as it stands.
	input     *input
	variation variation
	given     string
	// cause is the call that reached the change, where this one only shows what that one did.
	cause *pair
	// symptom marks the reproducer's own call.
	symptom bool
	// trusted is set if the sides agreed on every call before this one, so that it had the same start on both.
	trusted bool
	// ownCrash is set if both sides crash as the base does on the reproducer.
	ownCrash bool
}

func (o *observation) kind() pb.ExampleKind {
	handled := !broke(o.before) && o.trusted && !o.after.AfterFailure
	switch {
	case handled && o.after.Outcome == example.Crashed:
		return pb.ExampleKind_EXAMPLE_KIND_CRASHES
	case handled && o.after.Outcome == example.Hung:
		return pb.ExampleKind_EXAMPLE_KIND_HANGS
	case o.ownCrash:
		return pb.ExampleKind_EXAMPLE_KIND_STILL_CRASHES
	case o.differs() || o.differsInState():
		return pb.ExampleKind_EXAMPLE_KIND_CHANGED
	}
	return pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE
}

func (o *observation) isQuestion() bool {
	kind := o.kind()
	return kind != pb.ExampleKind_EXAMPLE_KIND_CHANGED && kind != pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE
}

// nearReproducer reports whether this is the reproducer's call or a variation of it.
func (o *observation) nearReproducer() bool {
	return o.symptom || o.input != nil && o.input.target.symptom
}

// hidesVariation reports whether the varied value lies in something that the call shows only by name.
func (o *observation) hidesVariation() bool {
	if o.input == nil || o.variation.Kind != example.String || strconv.Quote(o.variation.Text) != `"`+o.variation.Text+`"` {
		return false
	}
	return !strings.Contains(o.given+o.after.Text, o.variation.Text)
}

// paths returns the blocks that decided the result.
func (o *observation) paths() (before, after []int) {
	if o.cause != nil {
		return o.cause.beforePath, o.cause.afterPath
	}
	return o.beforePath, o.afterPath
}

// group is shared by calls that take the same path on each side, to the same kind of result.
func (o *observation) group() string {
	if o.isQuestion() {
		return fmt.Sprint(o.kind(), o.after.Where)
	}
	before, after := o.paths()
	return fmt.Sprint(o.kind(), before, after, shape(o.before), shape(o.after))
}

// particulars matches what is quoted or counted in a message: `"7 kb"`, `12`.
var particulars = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|\d+`)

// emptyResults are the ways in which languages write nothing.
var emptyResults = strings.Fields(`"" '' [] {} () 0 0.0 nil None null undefined true false True False`)

// shape is the kind of a result: an error's wording, or which sort of value it is.
func shape(call example.Call) string {
	switch {
	case call.Outcome != example.Returned:
		words := strings.Fields(particulars.ReplaceAllString(call.Result, ""))
		return fmt.Sprint(call.Outcome, words[:min(len(words), 4)])
	case slices.Contains(emptyResults, call.Result):
		return call.Result
	case strings.HasSuffix(call.Result, ", false"):
		return "false"
	case strings.HasPrefix(call.Result, "-"):
		return "negative"
	}
	return "value"
}

// observe picks the one call that shows what a variation did, or nil if it did nothing.
func (s *search) observe(in *input, to variation, tried trial, ran outcome) *observation {
	var affected []*pair
	// explained is set while differences only follow from one that the test shows as it stands.
	explained := false
	for _, p := range readable(s.pairs(ran), ran.patch.Calls) {
		if broke(p.after) && p.after.AfterFailure {
			break
		}
		switch known := in.seed.known[p.identity()]; {
		case p.reaches() && known:
			explained = p.differs()
		case p.reaches():
			affected, explained = append(affected, p), false
		case !known && !explained:
			affected = append(affected, p)
		}
	}
	atTarget := func(p *pair) bool {
		return p.after.Site == in.target.after.Site && (p.reaches() || p.broke() || !in.target.reaches())
	}
	at := -1
	for _, shows := range []func(*pair) bool{(*pair).differs, atTarget, (*pair).reaches} {
		if at < 0 {
			at = slices.IndexFunc(affected, shows)
		}
	}
	if at < 0 {
		return nil
	}
	p := affected[at]
	seen := &observation{pair: p, seed: in.seed, trial: tried, input: in, variation: to, given: p.after.Given, trusted: true}
	for _, earlier := range affected[:at] {
		if earlier.reaches() && !p.reaches() {
			seen.cause = earlier
		}
	}
	taker := ran.patch.Calls[0]
	if p.afterIndex >= subtreeEnd(ran.patch.Calls, 0) && !strings.Contains(p.after.Given+p.after.Text, taker.Text) {
		seen.given = withoutClock(taker.Text)
	}
	seen.ownCrash = isOwnCrash(p, in.target)
	return seen
}

// isOwnCrash reports whether both sides crash as the base does on the reproducer.
func isOwnCrash(p *pair, target *observation) bool {
	own := target.before
	return target.symptom && own.Outcome == example.Crashed && own.Where != "" && p.before.Where == own.Where &&
		shape(p.before) == shape(own) && shape(p.after) == shape(own) && fileOf(p.after.Where) == fileOf(own.Where)
}

func fileOf(where string) string { return where[:max(strings.LastIndex(where, ":"), 0)] }
