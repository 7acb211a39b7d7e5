package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// incidentTables have an incident_id. The audit log is not among them.
var incidentTables = []string{"records", "events", "transactions", "marks", "pins", "rejections", "requests", "sandboxes", "deliveries", "tokens"}

// Delete removes an incident and all that belongs to it, unless allow refuses. allow gets no more than
// bodyRecord holds. The incident's source stays until Reclaim.
func (tx *Tx) Delete(ctx context.Context, id string, allow func(*pb.Incident) error) error {
	if _, err := tx.Lock(ctx, id); err != nil {
		return err
	}
	in, err := readBody(ctx, tx, id)
	if err != nil {
		return err
	}
	if err := allow(in); err != nil {
		return err
	}
	for _, table := range incidentTables {
		if err := tx.exec(ctx, `DELETE FROM `+table+` WHERE incident_id = $1`, id); err != nil {
			return err
		}
	}
	tx.changed = append(tx.changed, id)
	return tx.exec(ctx, `DELETE FROM incidents WHERE id = $1`, id)
}

// IdleSince lists, by id and after a given one, incidents that may have been over since a time: those
// that had ended by then, and those that a benchmark had raised.
func (s *Store) IdleSince(ctx context.Context, since time.Time, after string, limit int) ([]string, error) {
	args := arguments{since.UnixMicro(), after}
	query := `SELECT id FROM incidents WHERE id > $2 AND (ended_at < $1 OR (benchmark_id <> '' AND created_at < $1)) ORDER BY id` + args.limit(limit)
	return collect(ctx, s.reader, scanOne[string], query, args...)
}

// IDs lists, in order and after a given one, the ids of the incidents in a scope.
func (s *Store) IDs(ctx context.Context, scope Scope, after string, limit int) ([]string, error) {
	args := arguments{after}
	query := `SELECT id FROM incidents` + scope.selection().and("id > $1").where(&args) + ` ORDER BY id` + args.limit(limit)
	return collect(ctx, s.reader, scanOne[string], query, args...)
}

// Dossier is all the text that is stored about an incident.
type Dossier struct {
	Incident *pb.Incident
	Events   []*pb.Event
	// Records holds what PutRecord stored, by name.
	Records    map[string][]byte
	RequestIDs []string
}

// Dossier reads one, without holding up any write.
func (s *Store) Dossier(ctx context.Context, id string) (*Dossier, error) {
	return readDossier(ctx, s.reader, id)
}

func readDossier(ctx context.Context, db querier, id string) (d *Dossier, err error) {
	d = &Dossier{}
	if d.Incident, err = readParts(ctx, db, id, withTransactions); err != nil {
		return nil, err
	}
	if d.Events, err = collect(ctx, db, scanMessage[pb.Event], `SELECT body FROM events WHERE incident_id = $1 ORDER BY sequence`, id); err != nil {
		return nil, err
	}
	d.Records, err = collectMap[[]byte](ctx, db, `SELECT name, content FROM records WHERE incident_id = $1 AND name NOT IN ($2, $3, $4, $5)`,
		id, bodyRecord, findingRecord, workRecord, digestRecord)
	if err != nil {
		return nil, err
	}
	d.RequestIDs, err = collect(ctx, db, scanOne[string], `SELECT request_id FROM requests WHERE incident_id = $1`, id)
	return d, err
}

// Rewrite locks an incident, and stores what edit makes of its dossier: the one way in which history
// is changed. A request id that edit takes out is forgotten, and so are the marks of customers.
func (tx *Tx) Rewrite(ctx context.Context, id string, customers []string, edit func(*Dossier, *incident.Change) error) error {
	if _, err := tx.Lock(ctx, id); err != nil {
		return err
	}
	d, err := readDossier(ctx, tx, id)
	if err != nil {
		return err
	}
	change, requests := incident.Edit(d.Incident, time.Now()), slices.Clone(d.RequestIDs)
	if err := edit(d, change); err != nil {
		return err
	}
	if err := change.Relist(); err != nil {
		return err
	}
	// The old marks stay, so that a log which is read again does not bring an erased transaction back.
	change.FindingEdited, change.Added.Marks, change.Events = true, nil, slices.Concat(d.Events, change.Events)
	for _, table := range []string{"events", "transactions"} {
		if err := tx.exec(ctx, `DELETE FROM `+table+` WHERE incident_id = $1`, id); err != nil {
			return err
		}
	}
	for name, content := range d.Records {
		if err := tx.PutRecord(ctx, id, name, content); err != nil {
			return err
		}
	}
	dropped := slices.DeleteFunc(requests, func(request string) bool { return slices.Contains(d.RequestIDs, request) })
	if err := eachAmong(ctx, tx, noRows, `DELETE FROM requests WHERE incident_id = $1 AND request_id`, arguments{id}, anys(dropped)); err != nil {
		return err
	}
	if err := tx.forgetCustomers(ctx, id, customers); err != nil {
		return err
	}
	if err := tx.exec(ctx, `UPDATE incidents SET dedup_key = $2 WHERE id = $1`, id, d.Incident.GetFinding().GetDedupKey()); err != nil {
		return err
	}
	if err := tx.updateRow(ctx, change); err != nil {
		return err
	}
	d.Incident.UpdateTime, tx.changed = change.Now, append(tx.changed, id)
	if err := tx.saveParts(ctx, change, true); err != nil {
		return err
	}
	return tx.saveEvents(ctx, id, change.Events)
}

func (tx *Tx) forgetCustomers(ctx context.Context, id string, customers []string) error {
	var marks []incident.Mark
	for _, customer := range customers {
		marks = append(marks, incident.CustomerMark(customer))
	}
	return tx.editMarks(ctx, id, marks, func(bucket []byte, gone incident.Mark) (kept []byte) {
		for mark := range slices.Chunk(bucket, len(gone)) {
			if incident.Mark(mark) != gone {
				kept = append(kept, mark...)
			}
		}
		return kept
	})
}

func noRows(*sql.Rows) error { return nil }
