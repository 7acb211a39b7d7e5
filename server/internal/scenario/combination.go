package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Combination is variants of different cases, in the catalog's order.
type Combination []*Variant

// Combinations lists every single, pair and triple, allowed or not.
func (c *Catalog) Combinations() []Combination {
	var all []Combination
	var extend func(bugs Combination, rest []*Case)
	extend = func(bugs Combination, rest []*Case) {
		for i, one := range rest {
			for _, v := range one.Variants {
				longer := append(slices.Clone(bugs), v)
				all = append(all, longer)
				if len(longer) < MaxBugs {
					extend(longer, rest[i+1:])
				}
			}
		}
	}
	extend(nil, c.All)
	slices.SortStableFunc(all, func(a, b Combination) int { return cmp.Compare(len(a), len(b)) })
	return all
}

func (bugs Combination) String() string {
	names := make([]string, len(bugs))
	for i, v := range bugs {
		names[i] = v.String()
	}
	return strings.Join(names, " ")
}

// Scenario names the combination in the contract.
func (bugs Combination) Scenario() *pb.Scenario {
	scenario := new(pb.Scenario)
	for _, v := range bugs {
		scenario.Bugs = append(scenario.Bugs, v.Bug())
	}
	return scenario
}

// Break makes the edits in a tree whose edited files are still clean. It fails if two overlap.
func (bugs Combination) Break(clean *tree.Tree) (*tree.Tree, error) {
	// Last first, so that no edit moves one that is still to be made.
	edits := slices.SortedStableFunc(slices.Values(bugs), func(a, b *Variant) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(b.start, a.start))
	})
	edited := map[string]tree.File{}
	for i, v := range edits {
		file, again := edited[v.File]
		if !again {
			file, _ = clean.File(v.File)
		} else if v.end() > edits[i-1].start {
			return nil, fmt.Errorf("%s and %s edit the same lines of %s", v, edits[i-1], v.File)
		}
		file.Data = slices.Concat(file.Data[:v.start], []byte(v.Replace), file.Data[v.end():])
		edited[v.File] = file
	}
	return clean.With(edited)
}

// Layout is the files of a scenario.
type Layout struct {
	// Tree is what an engineer gets: the broken project with its incident tests.
	Tree    *tree.Tree
	HeldOut *tree.Tree
	// Fixed is Tree without the bugs.
	Fixed *tree.Tree
}

// Lay lays a combination out, whether or not it is allowed.
func (c *Catalog) Lay(bugs Combination) (layout Layout, err error) {
	layout.Fixed, layout.HeldOut = c.Project, c.sharedHeldOut
	if layout.Tree, err = bugs.Break(c.Project); err != nil {
		return Layout{}, err
	}
	for _, v := range bugs {
		if layout.Tree, err = layout.Tree.Overlay(v.Case.Incident); err != nil {
			return Layout{}, err
		}
		if layout.Fixed, err = layout.Fixed.Overlay(v.Case.Incident); err != nil {
			return Layout{}, err
		}
		if layout.HeldOut, err = layout.HeldOut.Overlay(v.Case.HeldOut); err != nil {
			return Layout{}, err
		}
	}
	return layout, nil
}
