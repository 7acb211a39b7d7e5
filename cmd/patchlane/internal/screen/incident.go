package screen

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// mostReversals is the length past which a reversal list is better read as CSV.
const mostReversals = 40

// Intro writes what an incident is about.
func (s *Screen) Intro(incident *pb.Incident) {
	finding := incident.GetFinding()
	s.Line(Bold.Of(oneLine(finding.GetTitle())))
	facts := []string{finding.GetTarget(), wording.Of(finding.GetSeverity()) + " severity"}
	if finding.GetSource() != "" {
		facts = append(facts, "from "+finding.Source)
	}
	s.Line(Faint.Of(oneLine(strings.Join(append(facts, "incident "+incident.Id), " · "))))
	if incident.Impact.GetTransactions() > 0 {
		s.Line(Bad.Of(wording.Impact(incident.Impact)))
	}
}

const maxReproducerShown = 16 << 10

// Incident writes everything that a decision rests on, with the verdict last, beside the prompt.
func (s *Screen) Incident(incident *pb.Incident) {
	s.account(incident)
	s.Patch(incident.Patch)
	s.Examples(incident.Verification)
	for _, file := range incident.Finding.GetReproducer().GetFiles() {
		s.Heading("Reproducer", Faint.Ofs("  %s, by %s, goes to the repository with the patch", oneLine(file.Path), oneLine(incident.Reproduction.GetAuthor())))
		if file.Deleted {
			s.Paragraph(Warn, "It is deleted.")
		} else {
			s.Diff("@@ the whole file @@\n " + strings.ReplaceAll(text.Clip(file.Content, maxReproducerShown), "\n", "\n "))
		}
	}
	s.reversals(incident)
	s.Deliveries(incident.Deliveries)
	s.Conclusion(incident)
}

// Patch writes a patch, if there is one, with its digest.
func (s *Screen) Patch(patch *pb.Patch) {
	if patch != nil {
		s.Heading("Patch", Faint.Ofs("  %s, +%d -%d, sha256 %s", text.Count(len(patch.Files), "file"), patch.AddedLines, patch.RemovedLines, patch.Sha256))
		// A delivered form buries the change among lock files or a whole copy.
		if written := patch.GetDependency(); written != nil {
			s.Paragraph(Faint, fmt.Sprintf("Those files deliver this change, made with the source of %s %s open:", written.Name, written.Version))
		}
		s.Diff(cmp.Or(patch.GetDependency().GetSourceDiff(), patch.Diff))
	}
	if earlier := patch.GetRejection(); earlier != nil {
		s.Paragraph(Warn, fmt.Sprintf("%s rejected this patch on %s, in incident %s. %s", earlier.Caller, Time(earlier.Time), earlier.IncidentId, earlier.Comment))
	}
}

// Evidence writes the attempts, the engineer's account and the measurements.
func (s *Screen) Evidence(incident *pb.Incident) {
	s.account(incident)
	s.Examples(incident.Verification)
}

func (s *Screen) account(incident *pb.Incident) {
	s.runs(incident.Runs)
	s.attempts(incident)
	if report := incident.Report; report.GetRootCause()+report.GetSummary() != "" {
		s.Heading("Root cause", Faint.Of("  the engineer's own account, not checked"))
		s.Paragraph(Plain, report.RootCause)
		s.Paragraph(Plain, report.Summary)
	}
	if incident.AdvisoryReview != "" {
		s.Heading("Advisory review", Faint.Of("  a model's opinion, not part of the verdict"))
		s.Paragraph(Plain, incident.AdvisoryReview)
	}
	if !review.Ready(incident.Verification.GetVerdict()) {
		s.leads(incident.Leads)
	}
	s.engineers(incident)
	if seen := incident.Reproduction; seen.GetReading() != pb.Reading_READING_RED && seen.GetFailure() != "" {
		s.Heading("Output", Faint.Of("  the reproducer, without any patch"))
		s.Paragraph(Faint, seen.Failure)
	}
	s.Verification(incident.Verification, incident.Decision)
}

func (s *Screen) leads(leads []*pb.Lead) {
	if len(leads) > 0 {
		s.Heading("Leads", Faint.Of("  worth a look, and not proven"))
	}
	for _, lead := range leads {
		place := short(lead.Commit) + " " + wording.Place(lead.Path, lead.Line)
		s.Paragraph(Plain, strings.TrimSpace(place)+"  "+text.Line(lead.Note, 300))
	}
}

// Conclusion writes where an incident stands, and why.
func (s *Screen) Conclusion(incident *pb.Incident) {
	state := State(incident.State)
	s.Line()
	reason := incident.Outcome.GetReason()
	if v := incident.Verification; v.GetVerdict() != pb.Verdict_VERDICT_UNSPECIFIED {
		s.Judgement("Verdict: ", v)
		if incident.State == pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
			s.HowToAnswer(review.Open(v, nil))
		}
		if v.Reason != "" && strings.HasSuffix(reason, v.Reason) {
			reason = ""
		}
	}
	s.Line(Bold.Of("State:   "), state.Style.bold().Of(state.Text))
	s.Paragraph(Plain, reason)
	if incident.State == pb.IncidentState_INCIDENT_STATE_INCONCLUSIVE && incident.Patch != nil {
		s.Paragraph(Faint, "This says nothing about the patch.")
	}
	s.Decision(incident.Decision)
}

// Decision writes who decided what, and when.
func (s *Screen) Decision(decision *pb.Decision) {
	if decision == nil {
		return
	}
	verb := "rejected"
	if decision.Approved {
		verb = "approved"
	}
	s.Paragraph(Plain, fmt.Sprintf("%s %s patch %s at %s.", decision.Caller, verb, short(decision.PatchSha256), Time(decision.Time)))
	s.Paragraph(Faint, decision.Comment)
}

func (s *Screen) attempts(incident *pb.Incident) {
	attempts := incident.Attempts
	if len(attempts) == 0 || len(attempts) == 1 && attempts[0].Patch != nil {
		return
	}
	s.Heading("Attempts")
	var rows [][]Span
	for _, a := range attempts {
		result := Verdict(a.Verification.GetVerdict(), a.Verification.GetStrength())
		if a.GaveUp != "" {
			result = Faint.Of("no patch")
		}
		why := cmp.Or(a.GaveUp, a.Verification.GetReason())
		if why != "" && why == incident.Verification.GetReason() {
			why = seeVerdict
		}
		rows = append(rows, []Span{Plain.Ofs("%d", a.Number), Plain.Of(a.Engineer), result, Faint.Of(why)})
	}
	s.table("  ", nil, rows)
}

func (s *Screen) engineers(incident *pb.Incident) {
	if len(incident.Seats) == 0 {
		return
	}
	s.Heading("Engineers", Faint.Of("  "+spent(incident.Spend)))
	var rows [][]Span
	for _, who := range incident.Seats {
		rows = append(rows, []Span{Plain.Of(who.Role), Plain.Of(who.Engineer + " " + who.Model), Faint.Of(who.Isolation)})
	}
	s.table("  ", nil, rows)
}

func spent(spend *pb.Spend) string {
	return strings.TrimSuffix(Duration(time.Duration(spend.GetMilliseconds())*time.Millisecond)+", "+wording.Tokens(spend), ", ")
}

func (s *Screen) reversals(incident *pb.Incident) {
	if transactions := incident.Finding.GetTransactions(); len(transactions) > 0 && incident.Impact != nil {
		s.Heading("To reverse", Faint.Ofs("  %s, sha256 %s", wording.Impact(incident.Impact), short(incident.Impact.ReversalsSha256)))
		s.transactions(transactions)
		s.Paragraph(Faint, "Patchlane lists reversals and never moves money.")
	}
	if unreviewed := incident.Impact.GetUnreviewed(); len(unreviewed) > 0 {
		s.Heading("Not yet reviewed", Warn.Of("  reported after the approval"))
		s.transactions(unreviewed)
	}
}

func (s *Screen) transactions(all []*pb.Transaction) {
	shown, width := all[:min(len(all), mostReversals)], 0
	for _, t := range shown {
		width = max(width, len(money.Format(money.Of(t))))
	}
	var rows [][]Span
	for _, t := range shown {
		id := Plain.Of(t.Id)
		if t.SharesId {
			id = Warn.Of(t.Id + " (shared id)")
		}
		rows = append(rows, []Span{id, Plain.Of(t.CustomerId), Plain.Of(t.FromAccount), Plain.Of(t.ToAccount), Plain.Ofs("%*s", width, money.Format(money.Of(t)))})
	}
	s.table("  ", []string{"Transfer", "Customer", "From", "To", "Amount"}, rows)
	if len(all) > len(shown) {
		s.Paragraph(Warn, fmt.Sprintf("and %d more: \"patchlane show ID --reversals FILE\" saves the whole list", len(all)-len(shown)))
	}
}

// Deliveries writes what an incident owes to the outside.
func (s *Screen) Deliveries(deliveries []*pb.Delivery) {
	if len(deliveries) == 0 {
		return
	}
	s.Heading("Deliveries")
	var rows [][]Span
	for _, d := range deliveries {
		style := map[pb.DeliveryState]Style{pb.DeliveryState_DELIVERY_STATE_DELIVERED: Good, pb.DeliveryState_DELIVERY_STATE_FAILED: Bad}[d.State]
		rows = append(rows, []Span{style.Of(wording.Of(d.State)), Plain.Of(d.Kind), Plain.Of(d.Destination), Faint.Of(d.Detail)})
	}
	s.table("  ", nil, rows)
}
