package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// UnknownIncident is the refusal for an id that does not exist, or that the caller may not know of.
func UnknownIncident(id string) error {
	return refusal.NotFound("UNKNOWN_INCIDENT", "there is no incident %s", id)
}

// Incident returns an incident whole.
func (s *Store) Incident(ctx context.Context, id string) (*pb.Incident, error) {
	return readParts(ctx, s.reader, id, withTransactions)
}

// IncidentWithoutTransactions is Incident at a cost that does not grow with them. It has their totals.
func (s *Store) IncidentWithoutTransactions(ctx context.Context, id string) (*pb.Incident, error) {
	return readParts(ctx, s.reader, id, withoutTransactions)
}

// Create stores a new incident with the job that will run it.
func (tx *Tx) Create(ctx context.Context, change *incident.Change, job Job) error {
	in, finding := change.Incident, change.Incident.GetFinding()
	demo := 0
	if in.GetScenario() != nil {
		demo = 1
	}
	summary, err := summarize(change)
	if err != nil {
		return err
	}
	err = tx.exec(ctx, `INSERT INTO incidents
		(id, state, target, severity, reporter, dedup_key, demo, created_at, last_sequence, job_id, queue, summary, ended_at, benchmark_id, search_text, converted)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, 1)`,
		in.GetId(), int32(in.GetState()), finding.GetTarget(), int32(finding.GetSeverity()), in.GetReporter(),
		finding.GetDedupKey(), demo, in.GetCreateTime().AsTime().UnixMicro(), in.GetLastSequence(),
		job.ID, job.Queue, summary, endedAt(change), in.GetBenchmarkId(), searchText(in))
	if err != nil {
		return err
	}
	if err := tx.pinTrees(ctx, in.GetId(), treesOf(in.GetBase())); err != nil {
		return err
	}
	return tx.saveContent(ctx, change, false)
}

// Update locks an incident, lets edit change it, and stores the result with its events.
func (tx *Tx) Update(ctx context.Context, id string, edit func(*incident.Change) error) (*pb.Incident, error) {
	return tx.update(ctx, id, true, withTransactions, edit)
}

// UpdateWithoutTransactions is Update at a cost that does not grow with them. edit may add some, and
// the result has only those.
func (tx *Tx) UpdateWithoutTransactions(ctx context.Context, id string, edit func(*incident.Change) error) (*pb.Incident, error) {
	return tx.update(ctx, id, true, withoutTransactions, edit)
}

// UpdateBody is Update at a cost that does not grow with the finding or the attempts. edit may rely
// on no more than bodyRecord holds.
func (tx *Tx) UpdateBody(ctx context.Context, id string, edit func(*incident.Change) error) (*pb.Incident, error) {
	return tx.update(ctx, id, false, withoutTransactions, edit)
}

func (tx *Tx) update(ctx context.Context, id string, whole, transactions bool, edit func(*incident.Change) error) (in *pb.Incident, err error) {
	if _, err := tx.Lock(ctx, id); err != nil {
		return nil, err
	}
	if whole {
		in, err = readParts(ctx, tx, id, transactions)
	} else {
		in, err = readBody(ctx, tx, id)
	}
	if err != nil {
		return nil, err
	}
	change, pinned := incident.Edit(in, time.Now()), treesOf(in.GetBase())
	change.Archive = archive{ctx, tx, id}
	if err := edit(change); err != nil {
		return nil, err
	}
	if change.FindingEdited && !whole {
		return nil, errors.New("store: a finding was edited without being read")
	}
	if trees := treesOf(in.GetBase()); !slices.Equal(trees, pinned) {
		if err := tx.pinTrees(ctx, id, trees); err != nil {
			return nil, err
		}
	}
	if in.GetState() == incident.Declined && change.From != incident.Declined {
		if err := tx.saveRejection(ctx, in, in.GetPatch(), in.GetDecision()); err != nil {
			return nil, err
		}
	}
	if err := tx.updateRow(ctx, change); err != nil {
		return nil, err
	}
	return in, tx.saveContent(ctx, change, whole)
}

func (tx *Tx) updateRow(ctx context.Context, change *incident.Change) error {
	in := change.Incident
	summary, err := summarize(change)
	if err != nil {
		return err
	}
	// Naming an indexed column makes SQLite rewrite the index, so the state is set only when it moved.
	args := arguments{in.GetId(), in.GetLastSequence(), summary}
	query := `UPDATE incidents SET last_sequence = $2, summary = $3`
	if in.GetState() != change.From {
		query += `, state = ` + args.add(int32(in.GetState())) + `, ended_at = ` + args.add(endedAt(change))
	}
	if in.GetState() != change.From || change.FindingEdited {
		query += `, search_text = ` + args.add(searchText(in))
	}
	if change.SeverityRaised {
		severity := int32(in.GetFinding().GetSeverity())
		query += `, severity = ` + args.add(severity)
		// A job's priority is its incident's severity.
		if err := tx.exec(ctx, `UPDATE river_job SET priority = $2 WHERE id = (SELECT job_id FROM incidents WHERE id = $1)`, in.GetId(), severity); err != nil {
			return err
		}
	}
	if change.Idle {
		query += `, epoch = epoch + 1, job_id = NULL, node = '', stage_claims = 0`
	}
	return tx.exec(ctx, query+` WHERE id = $1`, args...)
}

// saveContent stores all of a change but the incident's row, which must be there.
func (tx *Tx) saveContent(ctx context.Context, change *incident.Change, withWork bool) error {
	in := change.Incident
	in.UpdateTime = change.Now
	for _, hook := range tx.store.hooks {
		if err := hook(ctx, tx, change); err != nil {
			return err
		}
	}
	if err := tx.saveParts(ctx, change, withWork); err != nil {
		return err
	}
	tx.changed = append(tx.changed, in.GetId())
	return tx.saveEvents(ctx, in.GetId(), change.Events)
}

func endedAt(change *incident.Change) sql.NullInt64 {
	return sql.NullInt64{Int64: change.Now.AsTime().UnixMicro(), Valid: incident.Final(change.Incident.GetState())}
}

func summarize(change *incident.Change) ([]byte, error) {
	in, finding := change.Incident, change.Incident.GetFinding()
	suite := in.GetVerification().GetSuite()
	return encode(&pb.IncidentSummary{
		Id: in.GetId(), State: in.GetState(),
		Target: finding.GetTarget(), Title: finding.GetTitle(), Severity: finding.GetSeverity(),
		Verdict: in.GetVerification().GetVerdict(), Strength: in.GetVerification().GetStrength(),
		FailedOnBothSides: suite.GetFailedOnBothSides(), SkippedOnBothSides: suite.GetSkippedOnBothSides(),
		DecidedBy: in.GetDecision().GetCaller(), RejectedBefore: in.GetPatch().GetRejection() != nil,
		AmountCents: in.GetImpact().GetAmountCents(), Totals: in.GetImpact().GetTotals(), CreateTime: in.GetCreateTime(), UpdateTime: change.Now,
	})
}
