package examples

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

const (
	// Of the reproducer's calls, and of other calls that take one path, only a few are varied.
	mostSymptoms = 4
	mostAlike    = 2
	// inputsPerCall counts those of the calls that lead up to one, too.
	inputsPerCall = 24
	// callsAfter is how far past a call its effects are looked for.
	callsAfter   = 24
	trialTimeout = time.Second
)

// input is a value to vary, and the call at which that should show.
type input struct {
	example.Input
	// baseNth is Nth on the base.
	baseNth int
	seed    *seed
	target  *observation
	// calls is how many to record.
	calls int
	// left holds the variations that have not been tried, best first.
	left []variation
	// live is set once a variation has made a difference to any call.
	live bool
}

func (in *input) trial(to variation) trial {
	timeout := min(trialTimeout+10*in.seed.took(), 2*seedTimeout)
	on := func(nth func(*input) int) example.Trial {
		changes := []example.Change{{Site: in.Site, Nth: nth(in), To: to.Value}}
		if to.partner != nil {
			changes = append(changes, example.Change{Site: to.partner.Site, Nth: nth(to.partner), To: in.Value})
		}
		return example.Trial{Test: in.seed.ID, Changes: changes, Calls: in.calls, TimeoutMillis: int(timeout.Milliseconds())}
	}
	return trial{base: on(func(in *input) int { return in.baseNth }), patch: on(func(in *input) int { return in.Nth }), steady: in.seed.isSteady()}
}

// mostExchanges bounds the partners of one input.
const mostExchanges = 2

// exchanges swaps one of the reproducer's inputs with a later one of the same kind, since a fix often
// mends a comparison or a transfer in only one direction.
func exchanges(in *input, all []*input) (swaps []variation) {
	for i, other := range all {
		isLater := other.Call > in.Call || other.Call == in.Call && i > slices.Index(all, in)
		isAlike := other.Value.Kind == in.Value.Kind && other.Value != in.Value && (other.Call == in.Call && in.Call >= in.target.afterIndex || other.Call != in.Call && other.Slot == in.Slot)
		// A path and a user's name are both text, and neither means anything in the other's place.
		if isText(in.Value) && (classOf(in.Value.Text) == marks) != (classOf(other.Value.Text) == marks) {
			continue
		}
		isPlain := in.Value.Kind != example.List && in.Value.Kind != example.Name
		if in.target.symptom && other.target == in.target && isLater && isAlike && isPlain && len(swaps) < mostExchanges {
			swaps = append(swaps, variation{Value: other.Value, way: nudged, partner: other})
		}
	}
	return swaps
}

func (in *input) key() string { return fmt.Sprint(in.seed.ID, " ", in.Site, " ", in.Nth) }

// chooseInputs returns the inputs to vary, the most promising first.
func (s *search) chooseInputs() (inputs []*input) {
	taken := map[string]bool{}
	for _, target := range s.chooseTargets() {
		for _, in := range inputsOf(target) {
			if !taken[in.key()] {
				taken[in.key()] = true
				inputs = append(inputs, in)
			}
		}
	}
	return inputs
}

// chooseTargets returns the reproducer's calls, then one of each other kind, and only then more of a kind.
func (s *search) chooseTargets() []*observation {
	var targets []*observation
	ranks, alike, symptoms := map[*observation]int{}, map[string]int{}, 0
	for _, seen := range s.seen {
		kind := seen.after.Site + seen.group()
		repeat := alike[kind]
		alike[kind]++
		alike[seen.group()]++
		switch {
		case seen.symptom && symptoms < mostSymptoms && repeat < mostAlike:
			symptoms++
		case repeat < s.scaled(mostAlike):
			ranks[seen] = min(alike[seen.group()], 5)
			if !s.runsEdit(seen) {
				ranks[seen] += 2
			}
		default:
			continue
		}
		targets = append(targets, seen)
	}
	slices.SortStableFunc(targets, func(a, b *observation) int { return cmp.Compare(ranks[a], ranks[b]) })
	return targets
}

// runsEdit reports whether a call runs a line that only one side has.
func (s *search) runsEdit(seen *observation) bool {
	before, after := seen.paths()
	return slices.ContainsFunc(before, func(block int) bool { return s.base.isEdited(s.base.Blocks[block]) }) ||
		slices.ContainsFunc(after, func(block int) bool { return s.patch.isEdited(s.patch.Blocks[block]) })
}

// inputsOf returns a call's own inputs, then those of the calls before it, nearest first. Of a call
// in a loop only the last turn counts: the others are other rows of a table.
func inputsOf(target *observation) (inputs []*input) {
	run, at := target.seed.patch, target.afterIndex
	end := subtreeEnd(run.Calls, at)
	latest := map[string]int{}
	for i, call := range run.Calls[:end] {
		latest[call.Site] = i
	}
	tail := callsAfter
	if next := slices.IndexFunc(run.Calls[end:], func(call example.Call) bool { return call.Site == target.after.Site }); next >= 0 {
		tail = min(tail, next+1)
	}
	onBase := matchInputs(run.Inputs, target.seed.base.Inputs)
	for i, offered := range run.Inputs {
		if offered.Call >= end || latest[run.Calls[offered.Call].Site] != offered.Call || onBase[i] < 0 || isPassedOn(run, i) {
			continue
		}
		inputs = append(inputs, &input{Input: offered, baseNth: onBase[i], seed: target.seed, target: target, calls: end - offered.Call + tail})
	}
	slices.SortStableFunc(inputs, func(a, b *input) int { return cmp.Compare(max(at-a.Call, 0), max(at-b.Call, 0)) })
	return inputs[:min(len(inputs), inputsPerCall)]
}

// matchInputs gives for each of the patch's inputs its Nth on the base, or -1 if the base has no such input.
func matchInputs(patch, base []example.Input) []int {
	type key struct {
		site  string
		value example.Value
	}
	visits := map[key][]int{}
	for _, in := range base {
		visits[key{in.Site, in.Value}] = append(visits[key{in.Site, in.Value}], in.Nth)
	}
	nths := make([]int, len(patch))
	for i, in := range patch {
		nths[i] = -1
		if same := visits[key{in.Site, in.Value}]; len(same) > 0 {
			nths[i], visits[key{in.Site, in.Value}] = same[0], same[1:]
		}
	}
	return nths
}

// isPassedOn reports whether an input is only what a helper around it was given.
func isPassedOn(run example.Run, index int) bool {
	in := run.Inputs[index]
	if run.Calls[in.Call].Depth == 0 || in.Value.Kind == example.Bool || in.Value.Kind == example.List {
		return false
	}
	return slices.ContainsFunc(run.Inputs[:index], func(outer example.Input) bool {
		return outer.Value == in.Value && outer.Call < in.Call && subtreeEnd(run.Calls, outer.Call) > in.Call
	})
}
