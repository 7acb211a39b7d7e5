package suite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
)

// unitKey names a test file under one of a framework's configurations. Most have only one.
type unitKey struct{ File, Project string }

// testKey tells apart the tests of a unit, and orders those that share a title.
type testKey struct {
	Index int
	Title string
}

// unit is what is known of one test file.
type unit struct {
	pkg      language.Package
	tests    map[testKey]language.Outcome
	readings []reading
	// running holds the titles that have started and not ended.
	running                         []string
	isExpected, hasCanaries, isDone bool
}

func newUnit() *unit {
	return &unit{pkg: language.Package{Canaries: map[language.Canary]language.Status{}}, tests: map[testKey]language.Outcome{}}
}

// stop ends every start of a title, since a framework that retries a test starts it twice and ends it once.
func (u *unit) stop(title string) {
	u.running = slices.DeleteFunc(u.running, func(other string) bool { return other == title })
}

// record keeps the first of a test's worst results.
func (u *unit) record(key testKey, outcome language.Outcome) {
	if outcome.Status > u.tests[key].Status {
		u.tests[key] = outcome
	}
}

func (u *unit) outcomes() []language.Outcome { return slices.Collect(maps.Values(u.tests)) }

func (u *unit) failures() (titles []string) {
	for key, outcome := range u.tests {
		if outcome.Status >= language.Failed {
			titles = append(titles, key.Title)
		}
	}
	return titles
}

// unitSet holds the units of one job.
type unitSet map[unitKey]*unit

func (s unitSet) values() []*unit { return slices.Collect(maps.Values(s)) }

// add lets a later run of a file stand for an earlier one that was cut short, but for the failures in that.
func (s unitSet) add(later *process) {
	for key, u := range later.units {
		earlier := s[key]
		s[key] = u
		if earlier == nil {
			continue
		}
		failures := earlier.failures()
		maps.DeleteFunc(u.tests, func(test testKey, _ language.Outcome) bool { return slices.Contains(failures, test.Title) })
		for test, outcome := range earlier.tests {
			if slices.Contains(failures, test.Title) {
				u.tests[test] = outcome
			}
		}
		if len(failures) > 0 {
			u.pkg.Finished, u.pkg.Output = false, earlier.pkg.Output
		}
	}
}

// results gathers one run's jobs into its report.
type results struct {
	asked  request
	report *language.Report
	// isPartial says that some code ran whose lines are not known.
	isPartial bool
}

func (r *results) add(units unitSet) {
	keys := slices.SortedFunc(maps.Keys(units), func(a, b unitKey) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Project, b.Project)) })
	for _, key := range keys {
		u := units[key]
		ran := r.cover(u)
		tests := slices.SortedFunc(maps.Keys(u.tests), func(a, b testKey) int { return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Title, b.Title)) })
		for _, test := range tests {
			outcome := u.tests[test]
			outcome.Package, outcome.File, outcome.Ran = key.File, key.File, ran(test.Title, outcome.Status)
			r.report.AddDistinct(idOf(key.File, test.Title), outcome)
		}
		r.addPackage(key.File, u.pkg)
	}
}

// addPackage takes the worse of two runs of a file.
func (r *results) addPackage(file string, pkg language.Package) {
	if other, isThere := r.report.Packages[file]; isThere {
		pkg.Finished, pkg.Failed = pkg.Finished && other.Finished, pkg.Failed || other.Failed
		pkg.Fault, pkg.Forged, pkg.Output = cmp.Or(other.Fault, pkg.Fault), cmp.Or(other.Forged, pkg.Forged), other.Output+pkg.Output
		for planted, status := range other.Canaries {
			if _, isKnown := pkg.Canaries[planted]; !isKnown || status != planted.Want() {
				pkg.Canaries[planted] = status
			}
		}
	}
	pkg.Fault = strings.TrimSpace(pkg.Fault)
	r.report.Packages[file] = pkg
}
