package scenario

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

const maxTitleLength = 300

// Built is a scenario as the pipeline takes it.
type Built struct {
	// Scenario names every variant, in the catalog's order.
	Scenario *pb.Scenario
	Finding  *pb.Finding
	Layout
}

// Build lays a scenario out. It refuses what Check refuses, runs nothing, and gives the same result
// whatever the order of the bugs.
func (c *Catalog) Build(scenario *pb.Scenario) (*Built, error) {
	bugs, row, err := c.admit(scenario)
	if err != nil {
		return nil, err
	}
	layout, err := c.Lay(bugs)
	if err != nil {
		return nil, err
	}
	return &Built{Scenario: bugs.Scenario(), Finding: c.finding(bugs, row.Alerts), Layout: layout}, nil
}

func (c *Catalog) finding(bugs Combination, alerts []*Alert) *pb.Finding {
	tests := new(pb.TestReproducer)
	finding := &pb.Finding{
		Target: c.Target,
		// The catalog's order puts the worst first.
		Severity:   pb.Severity(bugs[0].Case.Severity),
		Reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: tests}},
	}
	var titles, descriptions []string
	for i, v := range bugs {
		titles = append(titles, v.Case.Symptom.Title)
		descriptions = append(descriptions, v.Case.Symptom.Description)
		tests.Names = append(tests.Names, v.Case.Tests...)
		finding.Source = cmp.Or(finding.Source, v.Case.Alert.Rule)

		evidence := v.Case.Alert.Evidence
		if alerts != nil {
			evidence = strings.TrimSpace(alerts[i].Text) + "\n\n" + evidence
			for _, transaction := range alerts[i].Transactions {
				finding.Transactions = append(finding.Transactions, proto.CloneOf(transaction))
			}
		}
		if evidence != "" {
			finding.Evidence = append(finding.Evidence, &pb.Exhibit{Name: cmp.Or(v.Case.Alert.Name, "Alert"), Text: evidence})
		}
	}
	finding.Title = text.Line(strings.Join(titles, "; "), maxTitleLength)
	finding.Description = strings.Join(descriptions, "\n\n")
	return finding
}
