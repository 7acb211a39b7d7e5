package search

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

func (s *search) proposal(finished attempt) *engineer.Proposal {
	report := &pb.Report{Risk: "low", Confidence: 0.95}
	proposal := &engineer.Proposal{Tree: finished.files, Report: report}
	var causes, summary []string
	for _, repair := range finished.repairs {
		edit := repair.edit
		causes = append(causes, fmt.Sprintf("%s (%s:%d) %s.", edit.Site.Owner(), edit.Site.File.Path, edit.Line(), fault(edit)))
		summary = append(summary, fmt.Sprintf("In %s, %s: %s. That turns %s green, and breaks none of the tests that run this code (%d).",
			edit.Site.Owner(), edit.Pattern, change(edit), text.Count(len(repair.cured), "failing test"), repair.kept))
		report.Files = append(report.Files, edit.Site.File.Path)
		report.TestsRun = append(report.TestsRun, repair.cured...)
		report.Confidence *= min(1, 1.15-repair.doubt/12) / float64(1+len(repair.rivals))
		for _, rival := range repair.rivals {
			summary = append(summary, fmt.Sprintf("The visible tests also accept another edit, in %s: %s.", rival.edit.Site.Owner(), change(rival.edit)))
			proposal.Leads = append(proposal.Leads, rival.lead())
		}
	}
	switch {
	case report.Confidence < 0.4:
		report.Risk = "high"
	case report.Confidence < 0.7:
		report.Risk = "medium"
	}
	report.RootCause = strings.Join(causes, " ")
	report.Summary = strings.Join(summary, " ") + fmt.Sprintf(" Chosen from %s by tests and likelihood alone.", text.Count(s.tried, "candidate"))
	slices.Sort(report.Files)
	report.Files = slices.Compact(report.Files)
	return proposal
}

func quote(code string) string { return "`" + text.Line(strings.ToValidUTF8(code, "?"), 160) + "`" }

// lines returns the lines that an edit touches, before and after it.
func lines(edit *program.Edit) (before, after string) {
	file := edit.Site.File
	from, to := len(file.Source), 0
	for _, splice := range edit.Splices {
		from, to = min(from, splice.From), max(to, splice.To)
	}
	from = strings.LastIndexByte(file.Source[:from], '\n') + 1
	to += max(0, strings.IndexByte(file.Source[to:], '\n'))
	return file.Source[from:to], file.Spliced(from, to, edit.Splices)
}

func onlyInserts(edit *program.Edit) bool {
	return len(edit.Splices) == 1 && edit.Splices[0].Statements
}

func fault(edit *program.Edit) string {
	if onlyInserts(edit) {
		return "lacks " + quote(edit.Splices[0].Text)
	}
	before, _ := lines(edit)
	return "goes wrong at " + quote(before)
}

func change(edit *program.Edit) string {
	if onlyInserts(edit) {
		return "insert " + quote(edit.Splices[0].Text)
	}
	before, after := lines(edit)
	if strings.TrimSpace(after) == "" {
		return "remove " + quote(before)
	}
	return quote(before) + " becomes " + quote(after)
}

func (s *survivor) lead() *pb.Lead {
	return &pb.Lead{
		Path: s.edit.Site.File.Path,
		Line: int32(s.edit.Line()),
		Note: fmt.Sprintf("An edit here turns %s green and breaks no visible test, but may be wrong: %s.", text.Count(len(s.cured), "failing test"), change(s.edit)),
	}
}

// leadsOf lists the repairs made so far and the survivors or, with none, the likeliest places.
func (r *round) leadsOf(from attempt, survivors []*survivor) (leads []*pb.Lead) {
	for _, s := range slices.Concat(from.repairs, survivors) {
		leads = append(leads, s.lead())
	}
	if len(survivors) > 0 {
		return leads
	}
	const mostPlaces = 3
	named := map[string]bool{}
	for _, site := range r.suspects() {
		if key := site.File.Path + " " + site.Owner(); !named[key] && len(named) < mostPlaces {
			named[key] = true
			note := "By the coverage of failing and passing tests, this part of " + site.Owner() + " is among the likeliest places."
			leads = append(leads, &pb.Lead{Path: site.File.Path, Line: int32(site.Line()), Note: note})
		}
	}
	return leads
}

// keepSurvivors puts the edits that passed the visible tests into the evidence, best first.
func (r *round) keepSurvivors(ctx context.Context, earlierBugs int) error {
	const mostLines = 20
	if len(r.survivors) == 0 {
		return nil
	}
	table := "score\tdoubt\tplace\tpattern\tedit\n"
	for _, s := range r.survivors[:min(len(r.survivors), mostLines)] {
		table += fmt.Sprintf("%.2f\t%.2f\t%s:%d\t%s\t%s\n", s.score, s.doubt, s.edit.Site.File.Path, s.edit.Line(), s.edit.Pattern, change(s.edit))
	}
	return r.task.Log.Keep(ctx, fmt.Sprintf("search-%d-bug-%d.tsv", len(r.task.Rejected)+1, earlierBugs+1), []byte(table))
}
