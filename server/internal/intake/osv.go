package intake

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/input"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// advisoriesIn finds OSV records alone, in a list, in an answer of osv.dev, or in OSV-Scanner's output.
func advisoriesIn(document gjson.Result) []gjson.Result {
	all := slices.Concat(document.Array(), document.Get("vulns").Array(),
		document.Get(`results.#.packages.#.vulnerabilities|@flatten:{"deep":true}`).Array())
	return slices.DeleteFunc(all, func(r gjson.Result) bool {
		return !r.Get("id").Exists() || !r.Get("modified").Exists() && !r.Get("affected").Exists()
	})
}

func readOSV(advisories []gjson.Result, options Options) ([]*pb.Finding, error) {
	var findings []*pb.Finding
	var ids []string
	passedOver := fmt.Errorf("it has no advisory called %s", strings.Join(options.Rules, " or "))
	for _, advisory := range advisories {
		id := advisory.Get("id").String()
		names := append(stringsOf(advisory.Get("aliases")), id)
		chosen := len(options.Rules) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(options.Rules, name) })
		switch {
		case !chosen || slices.Contains(ids, id):
		case advisory.Get("withdrawn").String() != "":
			passedOver = fmt.Errorf("the advisory %s was withdrawn", id)
		case strings.TrimSpace(advisory.Get("summary").String()+advisory.Get("details").String()) == "":
			return nil, errors.New("the advisory " + id + " has too little to work on: it lacks a summary and details")
		default:
			findings, ids = append(findings, advisoryFinding(id, advisory)), append(ids, id)
		}
		if len(findings) > 100*MaxFindings {
			break
		}
	}
	if len(findings) == 0 {
		return nil, passedOver
	}
	return findings, nil
}

func advisoryFinding(id string, advisory gjson.Result) *pb.Finding {
	summary, details := advisory.Get("summary").String(), advisory.Get("details").String()
	rating := cmp.Or(advisory.Get("database_specific.severity").String(), advisory.Get("affected.0.ecosystem_specific.severity").String())
	f := &pb.Finding{
		Title:       text.Line(id+": "+cmp.Or(summary, details), 200),
		Description: paragraphs(summary, details),
		Severity:    input.Severity(strings.Replace(strings.ToUpper(rating), "MODERATE", "MEDIUM", 1)),
		Source:      text.Line(id, 200),
		DedupKey:    text.Line("osv:"+id, 200),
	}
	var facts []string
	fact := func(label string, values []string) {
		if len(values) > 0 {
			facts = append(facts, label+": "+strings.Join(values, ", "))
		}
	}
	fact("Also known as", stringsOf(advisory.Get("aliases")))
	fact("Severity", stringsOf(advisory.Get("severity.#.score")))
	for _, affected := range advisory.Get("affected").Array() {
		fact("Affects", stringsOf(affected.Get("[package.ecosystem,package.name]")))
		for _, span := range affected.Get("ranges").Array() {
			for _, event := range []string{"introduced", "fixed", "last_affected"} {
				fact("  "+event, stringsOf(span.Get("events.#."+event)))
			}
			for _, commit := range stringsOf(span.Get("events.#.introduced")) {
				if span.Get("type").String() == "GIT" && commitID.MatchString(commit) {
					addLead(f, &pb.Lead{Commit: commit, Note: "The advisory says that this commit brought the bug in."})
				}
			}
		}
		addSymbolLeads(f, affected)
		addPackage(f, affected)
	}
	fact("References", stringsOf(advisory.Get("references.#.url")))
	if len(facts) > 0 {
		f.Evidence = []*pb.Exhibit{{Name: "advisory", Text: text.Clip(strings.Join(facts, "\n"), maxExhibit)}}
	}
	return f
}

// addPackage names each package once, though an advisory has an entry for each of its release lines.
func addPackage(f *pb.Finding, affected gjson.Result) {
	const most = 20
	named := &pb.AffectedPackage{
		Ecosystem: text.Line(affected.Get("package.ecosystem").String(), 100), Name: text.Line(affected.Get("package.name").String(), 400),
		FixReleased: len(affected.Get(`ranges.#(type!="GIT")#.events.#.fixed|@flatten`).Array()) > 0,
	}
	at := slices.IndexFunc(f.Packages, func(other *pb.AffectedPackage) bool {
		return other.Ecosystem == named.Ecosystem && other.Name == named.Name
	})
	if at >= 0 {
		f.Packages[at].FixReleased = f.Packages[at].FixReleased && named.FixReleased
	} else if named.Name != "" && named.Ecosystem != "" && len(f.Packages) < most {
		f.Packages = append(f.Packages, named)
	}
}

// addSymbolLeads reads the affected functions, as the Go, Rust and osv.dev databases each name them.
func addSymbolLeads(f *pb.Finding, affected gjson.Result) {
	for _, imported := range affected.Get("ecosystem_specific.imports").Array() {
		addLead(f, &pb.Lead{Note: fmt.Sprintf("Affected in %s: %s", imported.Get("path").String(),
			cmp.Or(strings.Join(stringsOf(imported.Get("symbols")), ", "), "the whole package"))})
	}
	for _, function := range stringsOf(affected.Get("ecosystem_specific.affects.functions")) {
		addLead(f, &pb.Lead{Note: "Affected: " + function})
	}
	for _, target := range affected.Get("database_specific.vanir_signatures.#.target").Array() {
		addLead(f, &pb.Lead{Path: target.Get("file").String(), Note: "Affected: " + cmp.Or(target.Get("function").String(), "this file")})
	}
}

func stringsOf(list gjson.Result) []string {
	var values []string
	for _, value := range list.Array() {
		values = append(values, value.String())
	}
	return values
}
