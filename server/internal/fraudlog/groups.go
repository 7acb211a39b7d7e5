package fraudlog

import (
	"errors"
	"hash/maphash"
	"slices"
	"time"
)

// tally is what a grouped rule knows of the transfers before this one. cents leaves out those in
// other currencies.
type tally struct{ count, cents int64 }

// digest stands for a string. At 128 bits, two strings never share one by chance.
type digest [2]uint64

type digester [2]maphash.Seed

func newDigester() digester { return digester{maphash.MakeSeed(), maphash.MakeSeed()} }

func (d digester) of(s string) digest {
	return digest{maphash.String(d[0], s), maphash.String(d[1], s)}
}

type member struct {
	at, cents int64
	identity  uint64
	// sum is the place of its currency among the group's sums.
	sum int
}

// groups remembers each group's transfers for one window of the log's own time. Two generations of
// a map keep memory in step with the window, not with the log.
type groups struct {
	slots             []int
	window            time.Duration
	digester          digester
	current, previous map[digest]*group
	since             time.Time
}

type group struct {
	members []member
	sums    []sum
}

// sum is what a group's members moved in one currency.
type sum struct {
	currency string
	cents    int64
}

func (g *group) sumOf(currency string) int {
	if i := slices.IndexFunc(g.sums, func(s sum) bool { return s.currency == currency }); i >= 0 {
		return i
	}
	g.sums = append(g.sums, sum{currency: currency})
	return len(g.sums) - 1
}

// recentMembers is how far back a group is searched for a row that the log holds twice.
const recentMembers = 64

// add returns the tally of the group's earlier transfers, then counts this one. A transfer with an
// empty value in a grouping column belongs to no group.
func (g *groups) add(t *transfer) (tally, error) {
	if t.time.IsZero() {
		return tally{}, errors.New("group_by needs the time of every transfer, in ts")
	}
	name := ""
	for _, slot := range g.slots {
		if t.cells[slot].text == "" {
			return tally{}, nil
		}
		name += t.cells[slot].text + "\x00"
	}
	if g.current == nil || t.time.Sub(g.since).Abs() > g.window {
		g.current, g.previous, g.since = map[digest]*group{}, g.current, t.time
	}
	key := g.digester.of(name)
	found := g.current[key]
	if found == nil {
		if found = g.previous[key]; found == nil {
			found = &group{}
		}
		g.current[key] = found
	}
	now := member{t.time.UnixNano(), t.cents, g.digester.of(t.identity())[0], found.sumOf(t.code())}
	for len(found.members) > 0 && time.Duration(now.at-found.members[0].at).Abs() > g.window {
		found.sums[found.members[0].sum].cents -= found.members[0].cents
		found.members = found.members[1:]
	}
	// A retry that was answered with the first transfer's id moved no money.
	if slices.ContainsFunc(found.members[max(0, len(found.members)-recentMembers):], func(m member) bool { return m.identity == now.identity }) {
		return tally{}, errRepeatedRow
	}
	earlier := tally{int64(len(found.members)), found.sums[now.sum].cents}
	found.members = append(found.members, now)
	found.sums[now.sum].cents += now.cents
	return earlier, nil
}

var errRepeatedRow = errors.New("the same transfer again")
