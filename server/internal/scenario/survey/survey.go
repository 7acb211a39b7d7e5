// Package survey runs the demo bank's combinations in sandboxes and judges them. It makes the table
// that package scenario reads, and is no part of the product's binary.
package survey

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/bank-service/replay"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// bankPackage is the one package that variants edit and that has tests.
const bankPackage = "bank"

// Survey observes combinations. Its methods must not be called concurrently.
type Survey struct {
	catalog *scenario.Catalog
	lab     *target.Lab
	// everything is the clean bank with every case's tests and traffic.
	everything *tree.Tree
	heldOut    map[*scenario.Case][]string
	visible    []string
	alerts     *alerter
}

// Observation is how one broken bank behaved.
type Observation struct {
	// Unbuilt says why there was nothing to run.
	Unbuilt string `json:"-"`
	// Failed lists the tests that ran and failed.
	Failed []string      `json:"failed"`
	Report replay.Report `json:"report"`
	// Deviations are the replay's exchanges that did not go as recorded.
	Deviations []replay.Exchange `json:"deviations"`
}

// New prepares the bank's snapshots. progress may be nil.
func New(ctx context.Context, provider sandbox.Provider, catalog *scenario.Catalog, progress func(string)) (*Survey, error) {
	s := &Survey{catalog: catalog, heldOut: map[*scenario.Case][]string{}}
	shared, err := catalog.Lay(nil)
	if err != nil {
		return nil, err
	}
	if s.visible, err = testNames(catalog.Project); err != nil {
		return nil, err
	}
	layers := []*tree.Tree{shared.HeldOut}
	for _, one := range catalog.All {
		layers = append(layers, one.Incident, one.HeldOut)
		if s.heldOut[one], err = testNames(one.HeldOut); err != nil {
			return nil, err
		}
	}
	s.everything = catalog.Project
	for _, layer := range layers {
		if s.everything, err = s.everything.Overlay(layer); err != nil {
			return nil, err
		}
	}
	if s.alerts, err = newAlerter(s.everything); err != nil {
		return nil, err
	}
	bank, err := target.New(catalog.Project, nil)
	if err != nil {
		return nil, err
	}
	s.lab, err = target.Prepare(ctx, provider, bank, progress)
	return s, err
}

// VisibleTests names the bank's own suite.
func (s *Survey) VisibleTests() []string { return s.visible }

// HeldOutTests names a case's held-out tests.
func (s *Survey) HeldOutTests(one *scenario.Case) []string { return s.heldOut[one] }

// Judge turns an observation into a row of the table.
func (s *Survey) Judge(bugs scenario.Combination, seen Observation) (scenario.Row, error) {
	if reason := s.refusal(bugs, seen); reason != "" {
		return scenario.Row{Refusal: reason}, nil
	}
	var row scenario.Row
	for _, v := range bugs {
		alert, err := s.alerts.alert(v.Case, seen.Deviations)
		if err != nil {
			return scenario.Row{}, fmt.Errorf("%s: %w", bugs, err)
		}
		row.Alerts = append(row.Alerts, alert)
	}
	return row, nil
}

func (s *Survey) refusal(bugs scenario.Combination, seen Observation) string {
	if seen.Unbuilt != "" {
		return seen.Unbuilt
	}
	failed := func(test string) bool { return slices.Contains(seen.Failed, test) }
	for _, v := range bugs {
		for _, test := range v.Case.Tests {
			if !failed(test) {
				return fmt.Sprintf("the incident of %s is masked, since %s passes", v, test)
			}
		}
		if !slices.ContainsFunc(s.heldOut[v.Case], failed) {
			return fmt.Sprintf("the incident of %s is masked, since all its held-out tests pass", v)
		}
	}
	if slices.ContainsFunc(seen.Deviations, func(e replay.Exchange) bool { return e.Got.Status == 0 }) {
		return "the service stops answering during the replay"
	}
	return ""
}

func testNames(files *tree.Tree) ([]string, error) {
	var names []string
	for _, path := range files.Paths() {
		if !strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, _ := files.File(path)
		parsed, err := parser.ParseFile(token.NewFileSet(), path, file.Data, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range parsed.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && strings.HasPrefix(fn.Name.Name, "Test") {
				names = append(names, fn.Name.Name)
			}
		}
	}
	return names, nil
}
