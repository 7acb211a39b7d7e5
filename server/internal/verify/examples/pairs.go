package examples

import (
	"fmt"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// pair is one call, on the base and with the patch.
type pair struct {
	before, after example.Call
	// The indexes are into each side's Run.Calls.
	beforeIndex, afterIndex int
	// The paths hold the blocks that ran in changed functions.
	beforePath, afterPath []int
}

// differs reports a difference that a caller would see at once.
func (p *pair) differs() bool {
	// A crash's message may name a line or a length.
	return p.before.Outcome != p.after.Outcome || p.before.Result != p.after.Result && p.before.Outcome != example.Crashed
}

func (p *pair) differsInState() bool { return !slices.Equal(p.before.State, p.after.State) }

func (p *pair) broke() bool { return broke(p.before) || broke(p.after) }

func broke(call example.Call) bool {
	return call.Outcome == example.Crashed || call.Outcome == example.Hung
}

// reaches reports whether the call ran changed code. One that ended its process could not say.
func (p *pair) reaches() bool {
	return len(p.beforePath)+len(p.afterPath) > 0 || p.broke() && p.differs()
}

// identity is the same for two pairs only if they show the same thing.
func (p *pair) identity() string {
	return fmt.Sprint(p.after.Site, p.after.Given, p.after.Text, p.before.Result, p.after.Result, p.before.State, p.after.State, p.beforePath, p.afterPath)
}

// callKey tells a call from the others of its run, and is the same on the other side.
type callKey struct {
	site, text string
	repeat     int
}

func keysOf(calls []example.Call) []callKey {
	keys, repeats := make([]callKey, len(calls)), map[callKey]int{}
	for i, call := range calls {
		first := callKey{site: call.Site, text: withoutClock(call.Text)}
		keys[i] = callKey{first.site, first.text, repeats[first]}
		repeats[first]++
	}
	return keys
}

func indexesOf(calls []example.Call) map[callKey]int {
	indexes := map[callKey]int{}
	for i, key := range keysOf(calls) {
		indexes[key] = i
	}
	return indexes
}

// pairs matches the calls that both sides made and finished, less what differs between two runs of the base.
func (s *search) pairs(ran outcome) (pairs []*pair) {
	inBase, inAgain := indexesOf(ran.base.Calls), indexesOf(ran.again.Calls)
	for i, key := range keysOf(ran.patch.Calls) {
		for _, block := range ran.patch.Calls[i].Blocks {
			s.reached[block] = true
		}
		at, found := inBase[key]
		if !found {
			continue
		}
		p := &pair{before: tidy(ran.base.Calls[at]), after: tidy(ran.patch.Calls[i]), beforeIndex: at, afterIndex: i}
		if p.before.Outcome == example.Unfinished || p.after.Outcome == example.Unfinished {
			continue
		}
		if ran.again.Ran {
			second, found := inAgain[key]
			if !found {
				continue
			}
			again := tidy(ran.again.Calls[second])
			s.restless[key.site] = s.restless[key.site] || again.Result != p.before.Result
			if !settle(&p.before, again, &p.after) {
				continue
			}
		}
		p.beforePath, p.afterPath = s.base.changedBlocks(p.before), s.patch.changedBlocks(p.after)
		pairs = append(pairs, p)
	}
	return pairs
}

// readable keeps, of calls that nest, the one that reads best. That is the outermost, unless it is a
// helper that has nothing to say or that only passes on a call to product code.
func readable(pairs []*pair, calls []example.Call) (kept []*pair) {
	for i := 0; i < len(pairs); i++ {
		outer, end := pairs[i], subtreeEnd(calls, pairs[i].afterIndex)
		count := 0
		for i+1+count < len(pairs) && pairs[i+1+count].afterIndex < end {
			count++
		}
		inner := pairs[i+1 : i+1+count]
		mute := outer.after.Callee == example.Helper && outer.before.Result == "" && outer.after.Result == ""
		passesOn := outer.after.Callee == example.Helper && slices.ContainsFunc(inner, func(p *pair) bool {
			return p.after.Callee == example.Product && p.reaches() && (p.after.Result != "" || p.differs())
		})
		if mute || passesOn {
			continue
		}
		kept = append(kept, outer)
		if outer.differs() || !slices.ContainsFunc(inner, (*pair).differs) {
			i += count
		}
	}
	return kept
}

// subtreeEnd returns the index after a call and the calls made during it.
func subtreeEnd(calls []example.Call, index int) int {
	end := index + 1
	for end < len(calls) && calls[end].Depth > calls[index].Depth {
		end++
	}
	return end
}
