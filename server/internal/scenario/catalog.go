// Package scenario turns cases into an ordinary tree, finding and held-out set. It is the only code
// that knows the demo bank and cases/.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// MaxBugs is the most bugs that one scenario holds.
const MaxBugs = 3

// Catalog is a correct project with the cases that break it. It is safe for concurrent use.
type Catalog struct {
	// Target is what its findings call the project.
	Target string
	// Project is the clean tree.
	Project *tree.Tree
	// All lists the cases, the most severe first.
	All []*Case

	// sharedHeldOut joins every case's held-out files.
	sharedHeldOut *tree.Tree
	// table is nil where combinations were never judged.
	table func() (*Table, error)
}

func newCatalog(target string, project, cases *tree.Tree) (*Catalog, error) {
	c := &Catalog{Target: target, Project: project, sharedHeldOut: cases.Sub(heldOutDir)}
	for _, name := range cases.Paths() {
		id, rest, _ := strings.Cut(name, "/")
		if rest == "" || strings.ContainsAny(id[:1], "._") {
			continue
		}
		if !cases.Has(path.Join(id, caseFile)) {
			return nil, fmt.Errorf("the folder %s has no %s; start its name with _ if it is no case", id, caseFile)
		}
		if rest != caseFile {
			continue
		}
		one, err := readCase(cases, id, project)
		if err != nil {
			return nil, err
		}
		c.All = append(c.All, one)
	}
	if len(c.All) == 0 {
		return nil, errors.New("there is no case: each is a folder with a " + caseFile)
	}
	slices.SortFunc(c.All, compareCases)
	return c, nil
}

func compareCases(a, b *Case) int {
	return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.ID, b.ID))
}

// Cases describes the cases, with none of their answers but the variants' titles.
func (c *Catalog) Cases() []*pb.Case {
	var cases []*pb.Case
	for _, one := range c.All {
		described := &pb.Case{Id: one.ID, Title: one.Title, Safeguard: one.Safeguard, Severity: pb.Severity(one.Severity)}
		for _, v := range one.Variants {
			described.Variants = append(described.Variants, &pb.Variant{Id: v.ID, Title: v.Title})
		}
		cases = append(cases, described)
	}
	return cases
}

// Variants lists every variant of every case.
func (c *Catalog) Variants() []*Variant {
	var variants []*Variant
	for _, one := range c.All {
		variants = append(variants, one.Variants...)
	}
	return variants
}

// Variant looks a bug up. An unknown id is a not-found refusal that lists the known ones.
func (c *Catalog) Variant(bug *pb.Bug) (*Variant, error) {
	var cases, variants []string
	for _, one := range c.All {
		cases = append(cases, one.ID)
		if one.ID != bug.GetCaseId() {
			continue
		}
		if v := one.variant(cmp.Or(bug.GetVariantId(), DefaultVariant)); v != nil {
			return v, nil
		}
		for _, v := range one.Variants {
			variants = append(variants, v.ID)
		}
		return nil, refusal.NotFound("VARIANT_NOT_FOUND", "case %s has no variant %q; it has %s",
			one.ID, bug.GetVariantId(), strings.Join(variants, ", "))
	}
	return nil, refusal.NotFound("CASE_NOT_FOUND", "there is no case %q; the cases are %s", bug.GetCaseId(), strings.Join(cases, ", "))
}

// Check returns nil if Build would take the scenario. Otherwise it returns a refusal: invalid for a
// malformed scenario, not found for an unknown id, and a failed precondition for a refused combination.
func (c *Catalog) Check(scenario *pb.Scenario) error {
	_, _, err := c.admit(scenario)
	return err
}

func (c *Catalog) admit(scenario *pb.Scenario) (Combination, Row, error) {
	bugs, err := c.resolve(scenario)
	if err != nil {
		return nil, Row{}, err
	}
	row, err := c.row(bugs)
	if err == nil && row.Refusal != "" {
		err = refusal.Precondition("COMBINATION_REFUSED", "these bugs cannot be combined: %s", row.Refusal)
	}
	return bugs, row, err
}

func (c *Catalog) resolve(scenario *pb.Scenario) (Combination, error) {
	if n := len(scenario.GetBugs()); n < 1 || n > MaxBugs {
		return nil, refusal.Invalid("BAD_SCENARIO", "a scenario has 1 to %d bugs, not %d", MaxBugs, n)
	}
	var bugs Combination
	for _, bug := range scenario.GetBugs() {
		v, err := c.Variant(bug)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(bugs, func(other *Variant) bool { return other.Case == v.Case }) {
			return nil, refusal.Invalid("BAD_SCENARIO", "each bug must be of a different case, and %s is given twice", v.Case.ID)
		}
		bugs = append(bugs, v)
	}
	slices.SortFunc(bugs, func(a, b *Variant) int { return compareCases(a.Case, b.Case) })
	return bugs, nil
}

func (c *Catalog) row(bugs Combination) (Row, error) {
	if c.table == nil {
		if len(bugs) > 1 {
			return Row{Refusal: "only the demo bank's combinations have been judged"}, nil
		}
		return Row{}, nil
	}
	table, err := c.table()
	if err != nil {
		return Row{}, err
	}
	row, ok := table.Rows[bugs.String()]
	if !ok {
		return Row{}, fmt.Errorf("%s has no row for %s: run `make cases`", TableFile, bugs)
	}
	return row, nil
}
