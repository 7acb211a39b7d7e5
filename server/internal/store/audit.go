package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// AuditEntry says who did what. Its hash covers it and every entry before it.
type AuditEntry struct {
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Caller   string    `json:"caller"`
	Action   string    `json:"action"`
	Subject  string    `json:"subject"`
	Detail   string    `json:"detail,omitempty"`
	Hash     string    `json:"hash"`
}

func (e AuditEntry) hashAfter(previous string) string {
	line := fmt.Appendf(nil, "%s %d %d %x %x %x %x", previous, e.Sequence, e.Time.UnixMicro(), e.Caller, e.Action, e.Subject, e.Detail)
	return fmt.Sprintf("%x", sha256.Sum256(line))
}

// Act is Write for something that a caller does, which goes in the audit log if it commits. fn fills
// in the entry's subject and detail, or clears its action if nothing was done.
func (s *Store) Act(ctx context.Context, caller, action string, fn func(tx *Tx, entry *AuditEntry) error) error {
	return s.Write(ctx, func(tx *Tx) error {
		entry := AuditEntry{Caller: caller, Action: action}
		if err := fn(tx, &entry); err != nil || entry.Action == "" {
			return err
		}
		return tx.log(ctx, entry)
	})
}

// log must come last in a transaction, since every other act waits from here until the commit.
func (tx *Tx) log(ctx context.Context, entry AuditEntry) error {
	var previous string
	query := `SELECT sequence + 1, hash FROM audit_head` + tx.forUpdate()
	if err := tx.QueryRowContext(ctx, query).Scan(&entry.Sequence, &previous); err != nil {
		return err
	}
	entry.Time = time.Now()
	entry.Hash = entry.hashAfter(previous)
	if err := tx.exec(ctx, `UPDATE audit_head SET sequence = $1, hash = $2`, entry.Sequence, entry.Hash); err != nil {
		return err
	}
	return tx.exec(ctx, `INSERT INTO audit (sequence, time, caller, action, subject, detail, hash) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		entry.Sequence, entry.Time.UnixMicro(), entry.Caller, entry.Action, entry.Subject, entry.Detail, entry.Hash)
}

// ActOn is Act for a change to the incident that is the entry's subject.
func (s *Store) ActOn(ctx context.Context, entry AuditEntry, edit func(*Tx, *incident.Change) error) (in *pb.Incident, err error) {
	err = s.Act(ctx, entry.Caller, entry.Action, func(tx *Tx, logged *AuditEntry) error {
		logged.Subject, logged.Detail = entry.Subject, entry.Detail
		in, err = tx.Update(ctx, entry.Subject, func(c *incident.Change) error { return edit(tx, c) })
		return err
	})
	return in, err
}

// Audit visits the log in order, and fails at the first entry that was changed, removed or added.
func (s *Store) Audit(ctx context.Context, visit func(AuditEntry) error) error {
	var head, last AuditEntry
	if err := s.reader.QueryRowContext(ctx, `SELECT sequence, hash FROM audit_head`).Scan(&head.Sequence, &head.Hash); err != nil {
		return err
	}
	err := each(ctx, s.reader, func(rows *sql.Rows) error {
		var entry AuditEntry
		var micros int64
		if err := rows.Scan(&entry.Sequence, &micros, &entry.Caller, &entry.Action, &entry.Subject, &entry.Detail, &entry.Hash); err != nil {
			return err
		}
		entry.Time = time.UnixMicro(micros).UTC()
		if entry.Sequence != last.Sequence+1 || entry.Hash != entry.hashAfter(last.Hash) {
			return fmt.Errorf("the audit log was tampered with at entry %d", last.Sequence+1)
		}
		last = entry
		return visit(entry)
	}, `SELECT sequence, time, caller, action, subject, detail, hash FROM audit WHERE sequence <= $1 ORDER BY sequence`, head.Sequence)
	if err == nil && (last.Sequence != head.Sequence || last.Hash != head.Hash) {
		return fmt.Errorf("the audit log was tampered with after entry %d", last.Sequence)
	}
	return err
}
