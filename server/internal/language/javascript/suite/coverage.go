package suite

import (
	"context"
	"maps"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/harness"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
)

// points holds, by file, a line and a column for each line that can run.
type points map[string][][2]int

func (s *Suite) findPoints(ctx context.Context, names []string) error {
	if s.points != nil {
		return nil
	}
	sources := map[string]string{}
	for _, name := range names {
		sources[name] = stage.Text(s.Plan.Files, name)
	}
	return parser.Ask(ctx, s.Box.Exec, harness.Dir+"/points.cjs", sources, &s.points)
}

// reading is the lines that some tests ran, with an entry for each file that their process had loaded.
type reading struct {
	titles []string
	lines  map[string][]int
	// isPartial says that they ran more, in another program or in built code with no source map.
	isPartial bool
}

// cover adds a unit's lines to the report, and returns what gives each of its tests Outcome.Ran.
func (r *results) cover(u *unit) func(title string, status language.Status) language.Lines {
	loaded, isPartial := language.Lines{}, len(u.readings) == 0
	for _, read := range u.readings {
		for file := range read.lines {
			loaded[file] = nil
		}
		isPartial = isPartial || read.isPartial
	}
	r.isPartial = r.isPartial || isPartial && u.pkg.Fault == ""
	byTitle := map[string]language.Lines{}
	for _, read := range u.readings {
		lines := maps.Clone(loaded)
		for file, numbers := range read.lines {
			lines[file] = map[int]bool{}
			for _, number := range numbers {
				lines[file][number] = true
			}
		}
		r.report.Cover(lines)
		for _, title := range read.titles {
			byTitle[title] = joined(byTitle[title], lines)
		}
	}
	return func(title string, status language.Status) language.Lines {
		if isPartial {
			return nil
		}
		if status == language.Skipped {
			return loaded
		}
		return byTitle[title]
	}
}

// joined is for namesakes. It changes neither argument, since other tests share them.
func joined(earlier, later language.Lines) language.Lines {
	if earlier == nil {
		return later
	}
	var both language.Report
	both.Cover(earlier)
	both.Cover(later)
	return both.Coverage
}

// finish adds the lines that did not run. Of a file that was not seen to load, that is known only if nothing ran unseen.
func (r *results) finish() {
	for file, found := range r.asked.Cover {
		if _, isLoaded := r.report.Coverage[file]; !isLoaded && r.isPartial {
			continue
		}
		lines := map[int]bool{}
		for _, point := range found {
			lines[point[0]] = false
		}
		r.report.Cover(language.Lines{file: lines})
	}
}
