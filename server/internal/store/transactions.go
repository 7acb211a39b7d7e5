package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

const (
	// batchBytes is the size at which a batch of transactions takes no more.
	batchBytes = 16 << 10
	// buckets keeps each to about 4 KiB in the largest incident.
	buckets = 1024
	// digestRecord holds the state of the reversal list's digest.
	digestRecord = "list-digest"
)

// archive is incident.Archive for one change.
type archive struct {
	ctx context.Context
	tx  *Tx
	id  string
}

func bucketOf(mark incident.Mark) int { return int(binary.BigEndian.Uint16(mark[:])) % buckets }

func (a archive) Marked(marks []incident.Mark) (map[incident.Mark]bool, error) {
	stored, err := a.tx.readBuckets(a.ctx, a.id, marks)
	found := map[incident.Mark]bool{}
	for _, content := range stored {
		for mark := range slices.Chunk(content, len(incident.Mark{})) {
			found[incident.Mark(mark)] = true
		}
	}
	return found, err
}

func (a archive) ListDigest() ([]byte, error) { return readRecord(a.ctx, a.tx, a.id, digestRecord) }

func (a archive) Rejection(target, fingerprint string) (*pb.Rejection, error) {
	rejection, micros := &pb.Rejection{}, int64(0)
	err := a.tx.QueryRowContext(a.ctx, `SELECT incident_id, caller, time FROM rejections WHERE target = $1 AND fingerprint = $2
		ORDER BY time DESC LIMIT 1`, target, fingerprint).Scan(&rejection.IncidentId, &rejection.Caller, &micros)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	rejection.Time = timestamppb.New(time.UnixMicro(micros))
	return rejection, err
}

func (tx *Tx) saveRejection(ctx context.Context, in *pb.Incident, patch *pb.Patch, decision *pb.Decision) error {
	if decision == nil || decision.GetApproved() {
		return nil
	}
	return tx.exec(ctx, `INSERT INTO rejections (incident_id, fingerprint, target, caller, time) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (incident_id, fingerprint) DO UPDATE SET caller = $4, time = $5`,
		in.GetId(), incident.Fingerprint(patch), in.GetFinding().GetTarget(), decision.GetCaller(), decision.GetTime().AsTime().UnixMicro())
}

// readBuckets returns the buckets in which marks would lie.
func (tx *Tx) readBuckets(ctx context.Context, id string, marks []incident.Mark) (map[int][]byte, error) {
	stored := map[int][]byte{}
	for _, mark := range marks {
		stored[bucketOf(mark)] = nil
	}
	err := eachAmong(ctx, tx, func(rows *sql.Rows) error {
		var bucket int
		var content []byte
		err := rows.Scan(&bucket, &content)
		stored[bucket] = content
		return err
	}, `SELECT bucket, content FROM marks WHERE incident_id = $1 AND bucket`, arguments{id}, anys(slices.Collect(maps.Keys(stored))))
	return stored, err
}

// editMarks rewrites the buckets of some marks, each with what edit makes of it and the mark.
func (tx *Tx) editMarks(ctx context.Context, id string, marks []incident.Mark, edit func([]byte, incident.Mark) []byte) error {
	stored, err := tx.readBuckets(ctx, id, marks)
	if err != nil {
		return err
	}
	for _, mark := range marks {
		stored[bucketOf(mark)] = edit(stored[bucketOf(mark)], mark)
	}
	for bucket, content := range stored {
		err := tx.exec(ctx, `INSERT INTO marks (incident_id, bucket, content) VALUES ($1, $2, $3)
			ON CONFLICT (incident_id, bucket) DO UPDATE SET content = excluded.content`, id, bucket, append([]byte{}, content...))
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) saveAdditions(ctx context.Context, id string, added incident.Additions) error {
	if len(added.Transactions) == 0 {
		return nil
	}
	err := tx.editMarks(ctx, id, slices.Collect(maps.Keys(added.Marks)), func(bucket []byte, mark incident.Mark) []byte {
		return append(bucket, mark[:]...)
	})
	if err != nil {
		return err
	}
	if added.ListDigest != nil {
		if err := tx.PutRecord(ctx, id, digestRecord, added.ListDigest); err != nil {
			return err
		}
	}
	return tx.appendTransactions(ctx, id, added.Transactions)
}

// appendTransactions relies on protobuf's rule that two messages end to end read as one, with their lists joined.
func (tx *Tx) appendTransactions(ctx context.Context, id string, transactions []*pb.Transaction) error {
	encoded, err := encode(&pb.Finding{Transactions: transactions})
	if err != nil {
		return err
	}
	var batch int
	var last []byte
	err = tx.QueryRowContext(ctx, `SELECT batch, CASE WHEN length(content) < $2 THEN content END FROM transactions
		WHERE incident_id = $1 ORDER BY batch DESC LIMIT 1`, id, batchBytes).Scan(&batch, &last)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if last == nil {
		batch++
	}
	return tx.exec(ctx, `INSERT INTO transactions (incident_id, batch, content) VALUES ($1, $2, $3)
		ON CONFLICT (incident_id, batch) DO UPDATE SET content = excluded.content`, id, batch, append(last, encoded...))
}
