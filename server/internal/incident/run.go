package incident

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// CurrentRun returns nil for an incident that has yet to be raised.
func CurrentRun(in *pb.Incident) *pb.Run {
	if runs := in.GetRuns(); len(runs) > 0 {
		return runs[len(runs)-1]
	}
	return nil
}

// startRun queues the incident with the guidance, engineers and base that it has now.
func (c *Change) startRun(caller, summary string) error {
	in := c.Incident
	in.Run++
	in.Runs = append(in.Runs, &pb.Run{
		Number: in.GetRun(), StartedBy: caller, StartTime: c.Now, Guidance: in.GetGuidance(), Engineers: in.GetEngineers(),
	})
	return c.Move(Queued, summary)
}

// keepHistory brings the present run's record up to date, and returns the moment for an event. Every
// event passes through here, so the records and the timeline cannot part.
func (c *Change) keepHistory() *pb.Moment {
	in := c.Incident
	if run := CurrentRun(in); run != nil {
		run.Base, run.State, run.Outcome, run.Decision = in.GetBase(), in.GetState(), in.GetOutcome(), in.GetDecision()
		addAttempts(run, in.GetAttempts())
		if run.GetEndTime() == nil && Final(in.GetState()) {
			run.EndTime = c.Now
		}
	}
	// The lists only grow, and a change that was not given one knows its length from the last moment.
	in.Moment = &pb.Moment{
		Run:      in.GetRun(),
		Attempts: max(in.GetMoment().GetAttempts(), int32(len(in.GetAttempts()))),
		Leads:    max(in.GetMoment().GetLeads(), int32(len(in.GetLeads()))),
		Seats:    int32(len(in.GetSeats())),
		Spend:    proto.CloneOf(in.GetSpend()),
		Severity: in.GetFinding().GetSeverity(),
	}
	return in.GetMoment()
}

func addAttempts(run *pb.Run, attempts []*pb.Attempt) {
	for _, attempt := range attempts {
		if attempt.GetRun() == run.GetNumber() && !slices.Contains(run.GetAttempts(), attempt.GetNumber()) {
			run.Attempts = append(run.Attempts, attempt.GetNumber())
			run.Authors = withNames(run.GetAuthors(), attempt.GetPatch().GetAuthors()...)
		}
	}
}

func withNames(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(slices.Clip(list), name)
		}
	}
	return list
}

// RecoverRuns writes the records of an incident that was stored before runs had them, as far as its
// stages and attempts tell. Only the last run's guidance was kept.
func (c *Change) RecoverRuns() {
	in := c.Incident
	var run *pb.Run
	for _, stage := range in.GetStages() {
		if stage.GetState() == Queued || run == nil {
			run = &pb.Run{Number: int32(len(in.GetRuns()) + 1), StartTime: stage.GetStartTime(), Base: in.GetBase()}
			in.Runs = append(in.Runs, run)
			addAttempts(run, in.GetAttempts())
		}
		if run.State = stage.GetState(); Final(run.GetState()) {
			run.EndTime = stage.GetStartTime()
		}
	}
	if run == nil {
		return
	}
	for _, attempt := range in.GetAttempts() {
		if number := int(attempt.GetRun()); number >= 1 && number <= len(in.GetRuns()) {
			earlier := in.GetRuns()[number-1]
			earlier.Engineers, earlier.Decision = withNames(earlier.GetEngineers(), attempt.GetEngineer()), attempt.GetDecision()
		}
	}
	in.Runs[0].StartedBy, run.Guidance, run.Engineers = in.GetReporter(), in.GetGuidance(), in.GetEngineers()
	// Who supplied the patch and who took a token were one list.
	if len(in.GetFinding().GetCandidatePatch()) > 0 {
		in.CandidateAuthors = in.GetExternalAuthors()
	}
	if slices.ContainsFunc(in.GetRuns(), func(run *pb.Run) bool { return slices.Contains(run.GetEngineers(), External) }) {
		in.ConnectedAuthors = in.GetExternalAuthors()
	}
	c.keepHistory()
}
