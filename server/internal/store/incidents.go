package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// The records that every incident has. The body holds only the heading of the finding, so that an
// event does not cost a rewrite of all its transactions.
const (
	bodyRecord    = "incident"
	findingRecord = "finding"
)

// UnknownIncident is the refusal for an id that does not exist, or that the caller may not know of.
func UnknownIncident(id string) error {
	return refusal.NotFound("UNKNOWN_INCIDENT", "there is no incident %s", id)
}

// Incident returns an incident whole.
func (s *Store) Incident(ctx context.Context, id string) (*pb.Incident, error) {
	return readIncident(ctx, s.reader, id, true)
}

func readIncident(ctx context.Context, db querier, id string, whole bool) (*pb.Incident, error) {
	var body, finding []byte
	var err error
	if whole {
		err = db.QueryRowContext(ctx, `SELECT b.content, f.content FROM records b, records f
			WHERE b.incident_id = $1 AND b.name = $2 AND f.incident_id = $1 AND f.name = $3`,
			id, bodyRecord, findingRecord).Scan(&body, &finding)
	} else {
		body, err = readRecord(ctx, db, id, bodyRecord)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, UnknownIncident(id)
	}
	if err != nil {
		return nil, err
	}
	in := &pb.Incident{}
	if err := proto.Unmarshal(body, in); err != nil {
		return nil, err
	}
	if whole {
		in.Finding = &pb.Finding{}
		err = proto.Unmarshal(finding, in.GetFinding())
	}
	return in, err
}

// Create stores a new incident with the job that will run it.
func (tx *Tx) Create(ctx context.Context, change *incident.Change, job Job) error {
	in, finding := change.Incident, change.Incident.GetFinding()
	demo := 0
	if in.GetScenario() != nil {
		demo = 1
	}
	err := tx.exec(ctx, `INSERT INTO incidents
		(id, state, target, severity, reporter, dedup_key, demo, created_at, last_sequence, job_id, queue, summary, ended_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, $10, $11, $12)`,
		in.GetId(), int32(in.GetState()), finding.GetTarget(), int32(finding.GetSeverity()), in.GetReporter(),
		finding.GetDedupKey(), demo, in.GetCreateTime().AsTime().UnixMicro(), job.ID, job.Queue, []byte{0}, endedAt(change))
	if err != nil {
		return err
	}
	return tx.save(ctx, change)
}

// Update locks an incident, lets edit change it, and stores the result with its events.
func (tx *Tx) Update(ctx context.Context, id string, edit func(*incident.Change) error) (*pb.Incident, error) {
	return tx.update(ctx, id, true, edit)
}

// UpdateBody is Update without the finding, of which edit sees only the heading.
func (tx *Tx) UpdateBody(ctx context.Context, id string, edit func(*incident.Change) error) (*pb.Incident, error) {
	return tx.update(ctx, id, false, edit)
}

func (tx *Tx) update(ctx context.Context, id string, whole bool, edit func(*incident.Change) error) (*pb.Incident, error) {
	if _, err := tx.Lock(ctx, id); err != nil {
		return nil, err
	}
	in, err := readIncident(ctx, tx, id, whole)
	if err != nil {
		return nil, err
	}
	change := incident.Edit(in, time.Now())
	if err := edit(change); err != nil {
		return nil, err
	}
	if change.FindingEdited && !whole {
		return nil, errors.New("store: a finding was edited without being read")
	}
	return in, tx.save(ctx, change)
}

func (tx *Tx) save(ctx context.Context, change *incident.Change) error {
	in := change.Incident
	in.UpdateTime = change.Now
	for _, hook := range tx.store.hooks {
		if err := hook(ctx, tx, change); err != nil {
			return err
		}
	}
	summary, err := proto.Marshal(summarize(in))
	if err != nil {
		return err
	}
	// Naming an indexed column makes SQLite rewrite the index, so the state is set only when it moved.
	args := arguments{in.GetId(), in.GetLastSequence(), summary}
	query := `UPDATE incidents SET last_sequence = $2, summary = $3`
	if in.GetState() != change.From && change.From != pb.IncidentState_INCIDENT_STATE_UNSPECIFIED {
		query += `, state = ` + args.add(int32(in.GetState())) + `, ended_at = ` + args.add(endedAt(change))
	}
	if change.Idle {
		query += `, epoch = epoch + 1, job_id = NULL, node = '', claims = 0`
	}
	if err := tx.exec(ctx, query+` WHERE id = $1`, args...); err != nil {
		return err
	}
	if err := tx.saveBody(ctx, change); err != nil {
		return err
	}
	tx.changed = append(tx.changed, in.GetId())
	return tx.saveEvents(ctx, in.GetId(), change.Events)
}

func endedAt(change *incident.Change) sql.NullInt64 {
	return sql.NullInt64{Int64: change.Now.AsTime().UnixMicro(), Valid: incident.Final(change.Incident.GetState())}
}

func (tx *Tx) saveBody(ctx context.Context, change *incident.Change) error {
	in, finding := change.Incident, change.Incident.GetFinding()
	if change.FindingEdited {
		if err := tx.PutMessage(ctx, in.GetId(), findingRecord, finding); err != nil {
			return err
		}
	}
	defer func() { in.Finding = finding }()
	in.Finding = &pb.Finding{
		Target: finding.GetTarget(), Title: finding.GetTitle(), Severity: finding.GetSeverity(), Source: finding.GetSource(),
	}
	return tx.PutMessage(ctx, in.GetId(), bodyRecord, in)
}

func summarize(in *pb.Incident) *pb.IncidentSummary {
	finding := in.GetFinding()
	return &pb.IncidentSummary{
		Id: in.GetId(), State: in.GetState(),
		Target: finding.GetTarget(), Title: finding.GetTitle(), Severity: finding.GetSeverity(),
		Verdict: in.GetVerification().GetVerdict(), Strength: in.GetVerification().GetStrength(),
		AmountCents: in.GetImpact().GetAmountCents(), CreateTime: in.GetCreateTime(), UpdateTime: in.GetUpdateTime(),
	}
}

// Joinable returns the id of a reporter's latest incident with a dedup key, or "" if there is none or
// it was cancelled. Keys are each reporter's own, so that none can read or pad another's transactions.
func (tx *Tx) Joinable(ctx context.Context, reporter, target, key string) (string, error) {
	var id string
	var state pb.IncidentState
	err := tx.QueryRowContext(ctx, `SELECT id, state FROM incidents
		WHERE target = $1 AND dedup_key = $2 AND dedup_key <> '' AND reporter = $3
		ORDER BY created_at DESC LIMIT 1`, target, key, reporter).Scan(&id, &state)
	if errors.Is(err, sql.ErrNoRows) || state == incident.Cancelled {
		return "", nil
	}
	return id, err
}
