package search

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/schema"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
)

// candidates returns the suspects' edits, cheapest first, with the site's suspicion in their cost.
func (r *round) candidates(ctx context.Context, suspects []*program.Site, budget int) (edits []*program.Edit) {
	// Some do not type-check, so twice the budget is kept. What that leaves out need not be made.
	ceiling := dearest
	cut := func() {
		slices.SortStableFunc(edits, func(a, b *program.Edit) int { return cmp.Compare(a.Cost, b.Cost) })
		if len(edits) > 2*budget {
			edits = edits[:2*budget]
			ceiling = edits[len(edits)-1].Cost
		}
	}
	for _, site := range suspects {
		if ctx.Err() != nil {
			break
		}
		for _, edit := range r.generator.Edits(site, ceiling-r.suspicion[site]) {
			edit.Cost += r.suspicion[site]
			edits = append(edits, edit)
		}
		if len(edits) > 3*budget {
			cut()
		}
	}
	cut()
	return edits
}

// compile builds a batch, less the edits that the compiler refuses, which become nil.
func (r *round) compile(ctx context.Context, pkg *program.Package, batch []*program.Edit) error {
	attempt := func(edits []*program.Edit) (*schema.Schema, *trial.Refusal, error) {
		woven := schema.Render(r.program, r.packages, edits)
		err := r.load(ctx, woven)
		if err == nil {
			err = r.build(ctx, pkg)
		}
		if refusal, ok := errors.AsType[*trial.Refusal](err); ok {
			return woven, refusal, nil
		}
		return woven, nil, err
	}
	for {
		woven, refusal, err := attempt(batch)
		if refusal == nil {
			return err
		}
		blamed := false
		for _, line := range refusal.Lines {
			if index, ok := woven.Blame(line.Path, line.Number); ok {
				batch[index], blamed = nil, true
			}
		}
		if blamed {
			continue
		}
		// No line names an edit, so find the first that spoils the build by halving.
		builds, spoiled := 0, len(batch)
		for spoiled-builds > 1 {
			middle := (builds + spoiled) / 2
			if _, refused, err := attempt(batch[:middle]); err != nil {
				return err
			} else if refused == nil {
				builds = middle
			} else {
				spoiled = middle
			}
		}
		if batch[builds] == nil {
			return refusal
		}
		batch[builds] = nil
	}
}
