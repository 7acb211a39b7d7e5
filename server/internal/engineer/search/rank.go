package search

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/patterns"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// mostSuspects bounds the sites that get edits.
const mostSuspects = 1500

// rank returns the sites that the goal reaches, likeliest first, and sets their suspicion: a cost
// that is zero for the likeliest.
func (r *round) rank(goal *unit) []*program.Site {
	passing, own, others := r.spectra(goal)
	share := func(units []*unit, site *program.Site) float64 {
		reaching := 0
		for _, u := range units {
			if u.reaches(site) {
				reaching++
			}
		}
		return float64(reaching+1) / float64(len(units)+1)
	}
	hints := r.readHints(goal)
	r.suspicion = map[*program.Site]float64{}
	for _, id := range goal.Reached {
		if id < len(r.program.Sites) {
			site := r.program.Sites[id]
			cleared := 0.4 * math.Log(share(passing, site)*float64(len(passing)+1))
			r.suspicion[site] = cleared + 3*(1-share(own, site)) + 1.5*(1-share(others, site)) - hints.credit(site)
		}
	}
	r.suspectValues()
	suspects := r.suspects()
	for _, site := range slices.Backward(suspects) {
		r.suspicion[site] -= r.suspicion[suspects[0]]
	}
	return suspects[:min(len(suspects), mostSuspects)]
}

// suspects returns the ranked sites, likeliest first.
func (r *round) suspects() []*program.Site {
	return slices.SortedFunc(maps.Keys(r.suspicion), func(a, b *program.Site) int {
		return cmp.Or(cmp.Compare(r.suspicion[a], r.suspicion[b]), a.ID-b.ID)
	})
}

// spectra sorts what was measured into passing runs, the goal's failures and other failures.
func (r *round) spectra(goal *unit) (passing, own, others []*unit) {
	for _, u := range slices.Concat(goal.parts, r.units()) {
		switch {
		case u.Passed:
			passing = append(passing, u)
		case u == goal || slices.Contains(goal.parts, u):
			own = append(own, u)
		default:
			others = append(others, u)
		}
	}
	return passing, own, others
}

// units returns the goals and every other test measured so far.
func (r *round) units() []*unit {
	units := slices.Clone(r.goals)
	for _, pkg := range r.program.Packages {
		units = append(units, r.suites[pkg]...)
	}
	return units
}

// suspectValues makes a package-level value about as suspect as the statements that use it.
func (r *round) suspectValues() {
	info := r.program.Info
	values := map[types.Object]*program.Site{}
	for _, site := range r.program.Sites {
		if object := info.Defs[site.Name]; object != nil {
			values[object] = site
		}
	}
	for users := slices.Collect(maps.Keys(r.suspicion)); len(users) > 0; users = users[1:] {
		users[0].Walk(func(node, _ ast.Node) {
			name, _ := node.(*ast.Ident)
			if value := values[info.Uses[name]]; value != nil {
				if known, ok := r.suspicion[value]; !ok || r.suspicion[users[0]]+0.3 < known {
					r.suspicion[value], users = r.suspicion[users[0]]+0.3, append(users, value)
				}
			}
		})
	}
}

// hints is what the task says of where to look.
type hints struct {
	places []place
	words  map[string]bool
}

// place is a line of a file, or with no line the whole file. Its path may be partial or absolute.
type place struct {
	path string
	line int
}

var fileAndLine = regexp.MustCompile(`([\w./@-]+\.go):(\d+)`)

func (r *round) readHints(goal *unit) *hints {
	task := r.task
	h := &hints{words: map[string]bool{}}
	for word := range patterns.Words(goal.tests[0] + " " + task.Title + " " + task.Guidance) {
		h.words[strings.ToLower(word)] = true
	}
	for _, lead := range task.Leads {
		h.places = append(h.places, place{lead.GetPath(), int(lead.GetLine())})
	}
	prose := []string{task.Guidance, task.Reproduction.GetFailure(), task.Description}
	for _, exhibit := range task.Evidence {
		prose = append(prose, exhibit.GetText())
	}
	const mostMentions = 40
	for _, match := range fileAndLine.FindAllStringSubmatch(strings.Join(prose, "\n"), mostMentions) {
		line, _ := strconv.Atoi(match[2])
		h.places = append(h.places, place{match[1], line})
	}
	return h
}

func (h *hints) credit(site *program.Site) float64 {
	credit := 0.0
	for _, p := range h.places {
		if !strings.HasSuffix("/"+p.path, "/"+site.File.Path) && !strings.HasSuffix(site.File.Path, "/"+p.path) {
			continue
		}
		switch distance := max(p.line-site.Line(), site.Line()-p.line); {
		case p.line == 0:
			credit = max(credit, 0.5)
		case distance <= 3:
			credit = max(credit, 0.9)
		case distance <= 15:
			credit = max(credit, 0.5)
		}
	}
	for word := range patterns.Words(site.Owner()) {
		if len(word) > 2 && h.words[strings.ToLower(word)] {
			return credit + 0.4
		}
	}
	return credit
}
