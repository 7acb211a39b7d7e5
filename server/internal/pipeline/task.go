package pipeline

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/target/source"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// meterInterval bounds the engineer's time that a crash can leave uncounted.
const meterInterval = 5 * time.Second

// task records who takes a seat, and returns all that they may know.
func (r *run) task(role string, seat *pb.Seat) *engineer.Task {
	r.journal.add(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.Seat(role, seat)
		return nil
	})
	finding := r.in.GetFinding()
	withheld := newRedactor(finding.GetTransactions())
	task := &engineer.Task{
		IncidentID:   r.in.GetId(),
		Title:        withheld.words(finding.GetTitle()),
		Description:  withheld.words(finding.GetDescription()),
		Evidence:     withheld.exhibits(finding.GetEvidence()),
		Leads:        slices.Concat(withheld.leads(finding.GetLeads()), r.in.GetLeads()),
		Guidance:     r.in.GetGuidance(),
		Reproduction: r.reproduction,
		Withhold:     withheld.words,
		Independent:  r.subject.HeldOut != nil || r.lab.Config.Replay != nil,
		Lab:          r.lab,
		Log:          &seatLog{journal: r.journal, role: role, timed: seat.GetEngineer() != incident.External},
	}
	if role == "patch" {
		task.Rejected = rejections(r.in)
	}
	return task
}

// rejections lists the patches that the verifier turned down, and those that a person did.
func rejections(in *pb.Incident) []engineer.Rejection {
	var rejected []engineer.Rejection
	for _, attempt := range in.GetAttempts() {
		if verification := attempt.GetVerification(); verification.GetVerdict() == pb.Verdict_VERDICT_REJECTED {
			rejected = append(rejected, engineer.Rejection{Diff: attempt.GetPatch().GetDiff(), Feedback: verify.Feedback(verification)})
		} else if decision := attempt.GetDecision(); decision != nil {
			rejected = append(rejected, engineer.Rejection{Diff: attempt.GetPatch().GetDiff(), Feedback: "A person declined it. " + decision.GetComment()})
		}
	}
	return rejected
}

// history returns nil where the target has none, or this node cannot read it.
func (r *run) history(ctx context.Context) source.History {
	configured, ok := r.Targets[r.in.GetFinding().GetTarget()]
	if !ok || r.subject.Commit == "" {
		return nil
	}
	history, err := configured.Source.History(ctx, r.subject.Commit)
	if err != nil {
		r.journal.Emit(incident.Note("The target's history cannot be read: %v", err))
		return nil
	}
	return history
}

// metered counts the time that work takes in the incident's spend.
func metered[T any](ctx context.Context, task *engineer.Task, work func(context.Context, *engineer.Task) (T, error)) (T, error) {
	log := task.Log.(*seatLog)
	log.elapsed()
	count := func() { log.add(spend(&pb.Spend{Milliseconds: log.elapsed()})) }
	ticker := time.NewTicker(meterInterval)
	done := make(chan struct{})
	go func() {
		for log.timed {
			select {
			case <-done:
				return
			case <-ticker.C:
				count()
			}
		}
	}()
	defer func() {
		ticker.Stop()
		close(done)
		count()
	}()
	return work(ctx, task)
}

// seatLog is an engineer's line to the journal.
type seatLog struct {
	*journal
	role string
	// timed is false for a seat that mostly waits.
	timed bool

	clock   sync.Mutex
	counted time.Time
}

// elapsed returns the milliseconds since it was last called.
func (l *seatLog) elapsed() int64 {
	l.clock.Lock()
	defer l.clock.Unlock()
	since := l.counted
	if l.counted = time.Now(); !l.timed {
		return 0
	}
	return l.counted.Sub(since).Milliseconds()
}

func spend(deltas ...*pb.Spend) edit {
	return func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		for _, delta := range deltas {
			c.AddSpend(delta)
		}
		return nil
	}
}

func (l *seatLog) Spend(ctx context.Context, delta *pb.Spend) (*pb.Spend, error) {
	in, err := l.write(ctx, (*store.Tx).UpdateBody, spend(delta, &pb.Spend{Milliseconds: l.elapsed()}))
	return in.GetSpend(), err
}

// Keep numbers a record by its place on the timeline, so that a later one of the same name keeps both.
func (l *seatLog) Keep(ctx context.Context, name string, content []byte) error {
	_, err := l.write(ctx, (*store.Tx).UpdateBody, func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		return tx.PutRecord(ctx, l.id, fmt.Sprintf("%s%05d-%s-%s", promptRecords, c.Incident.GetLastSequence(), l.role, path.Base(name)), content)
	})
	return err
}
