package incident_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

func TestTotalsKeepCurrenciesApartAndSharedIDsAreAllKept(t *testing.T) {
	euros, forints := &pb.Transaction{Id: "7", AmountCents: 10000, Currency: "EUR"}, &pb.Transaction{Id: "7", AmountCents: 50000000, Currency: "HUF"}
	c := raise(t, euros, forints, euros)
	impact, listed := c.Incident.GetImpact(), c.Incident.GetFinding().GetTransactions()
	if money.Format(impact.GetTotals()...) != "EUR 100.00 and HUF 500,000.00" || impact.GetAmountCents() != 0 || listed[0].GetSharesId() || !listed[1].GetSharesId() {
		t.Errorf("got %v of %v", impact, listed)
	}
	if last := c.Events[len(c.Events)-1].GetSummary(); !strings.Contains(last, `the id "7"`) {
		t.Errorf("the timeline ends with: %s", last)
	}
	if err := c.AddTransactions([]*pb.Transaction{{Id: "8", Currency: "ABC"}}); refusal.ReasonOf(err) != "UNKNOWN_CURRENCY" {
		t.Error(err)
	}
}

func TestAPatchIsCreditedToWhoeverWroteIt(t *testing.T) {
	c := raise(t)
	c.Incident.Engineers, c.Incident.CandidateAuthors = []string{incident.Candidate, incident.External, "model"}, []string{"scanner"}
	_, err := c.ConnectEngineer("agent")
	must(t, err, c.Move(incident.Reproducing, ""), c.Move(incident.Patching, ""))
	for _, attempt := range []struct{ engineer, diff, want string }{
		{incident.Candidate, "@@ -1 +1 @@\n x\n+a\n", "[scanner]"},
		{incident.External, "+b\n", "[agent]"},
		{"model", "+c\n", "[]"},
		{"model", "@@ -9 +9 @@\n y\n+a\n", "[scanner]"},
	} {
		must(t, c.Propose(&pb.Attempt{Engineer: attempt.engineer, Patch: &pb.Patch{Diff: attempt.diff}}))
		if got := fmt.Sprint(c.Incident.GetPatch().GetAuthors()); got != attempt.want {
			t.Errorf("%+v is credited to %s", attempt, got)
		}
		must(t, c.Judge(&pb.Verification{Verdict: pb.Verdict_VERDICT_REJECTED}), c.Move(incident.Patching, ""))
	}
	must(t, c.Stop(incident.Inconclusive, pb.Cause_CAUSE_HARNESS_FAULT, "The endpoint is down"))
	if run := incident.CurrentRun(c.Incident); fmt.Sprint(run.GetAuthors()) != "[scanner agent]" ||
		run.GetOutcome().GetReason() != "The endpoint is down\nBefore that, a patch was judged and rejected." {
		t.Errorf("the run is %v", run)
	}
}

// page is what a reader is shown of an incident at one moment.
type page struct {
	state                   pb.IncidentState
	guidance, patch, reason string
	verdict                 pb.Verdict
	decision                *pb.Decision
	attempts, turns, cents  int64
	severity                pb.Severity
}

func (p page) String() string {
	return fmt.Sprintln(p.state, p.guidance, p.patch, p.reason, p.verdict, p.decision.GetComment(), p.attempts, p.turns, p.cents, p.severity)
}

// replay draws a page from events, and from the records that they point to in the incident as it ended.
func replay(events []*pb.Event, final *pb.Incident) (p page) {
	for _, event := range events {
		switch detail := event.GetDetail().(type) {
		case *pb.Event_StateChanged:
			if detail.StateChanged.GetTo() == incident.Queued {
				p = page{cents: p.cents}
			}
			p.state, p.reason = detail.StateChanged.GetTo(), detail.StateChanged.GetOutcome().GetReason()
		case *pb.Event_PatchProposed:
			p.patch, p.verdict = final.GetAttempts()[detail.PatchProposed.GetAttempt()-1].GetPatch().GetDiff(), 0
		case *pb.Event_VerdictReached:
			p.verdict = final.GetAttempts()[detail.VerdictReached.GetAttempt()-1].GetVerification().GetVerdict()
		case *pb.Event_Decided:
			p.decision = detail.Decided
		case *pb.Event_ImpactChanged:
			p.cents = detail.ImpactChanged.GetAmountCents()
		}
		moment := event.GetMoment()
		p.guidance, p.severity = final.GetRuns()[moment.GetRun()-1].GetGuidance(), moment.GetSeverity()
		p.attempts, p.turns = int64(moment.GetAttempts()), int64(moment.GetSpend().GetTurns())
	}
	return p
}

func TestAReplayShowsWhatThePageShowed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := raise(t)
		in, events, shown := first.Incident, first.Events, map[int]page{}
		for i := range 80 {
			c, word := incident.Edit(proto.CloneOf(in), time.Now()), fmt.Sprint(i)
			steps := []func() error{
				func() error { return c.Move(incident.Reproducing, "") },
				func() error { return c.Move(incident.Patching, "") },
				func() error {
					c.AddSpend(&pb.Spend{Turns: 1})
					return c.Propose(&pb.Attempt{Patch: &pb.Patch{Diff: word}})
				},
				func() error {
					if in.GetVerification() != nil {
						return errors.New("an attempt is judged once")
					}
					return c.Judge(&pb.Verification{Verdict: pb.Verdict(rapid.Int32Range(1, 3).Draw(t, "verdict"))})
				},
				c.Conclude,
				func() error { return c.Decide(&pb.Decision{Comment: word}, false) },
				func() error { return c.Retry("lead", word, nil, nil) },
				func() error { return c.Cancel("lead", word) },
				func() error {
					_, err := c.Join("scanner", &pb.Finding{Severity: pb.Severity(1 + i%4), Transactions: []*pb.Transaction{transfer(i, "a", 5)}})
					return err
				},
			}
			if steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]() != nil {
				continue
			}
			in, events = c.Incident, append(events, c.Events...)
			shown[len(events)] = page{
				in.GetState(), in.GetGuidance(), in.GetPatch().GetDiff(), in.GetOutcome().GetReason(), in.GetVerification().GetVerdict(), in.GetDecision(),
				int64(len(in.GetAttempts())), int64(in.GetSpend().GetTurns()), in.GetImpact().GetAmountCents(), in.GetFinding().GetSeverity(),
			}
		}
		for count, live := range shown {
			if replayed := replay(events[:count], in); replayed.String() != live.String() {
				t.Fatalf("after %d events the page showed %v, and the replay shows %v", count, live, replayed)
			}
		}
	})
}
