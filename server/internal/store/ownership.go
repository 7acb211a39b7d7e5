package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

// ErrFenced means that an incident has passed to another run, so this one may write no more.
var ErrFenced = errors.New("the incident has passed to another run")

// Job is the River job that runs an incident.
type Job struct {
	ID    int64
	Queue string
}

// Ownership says who may work on an incident.
type Ownership struct {
	Epoch int64
	// JobID is zero when no job is due.
	JobID int64
	// Claims counts the starts of the present stage.
	Claims int
}

// Lock holds an incident until the transaction ends.
func (tx *Tx) Lock(ctx context.Context, id string) (Ownership, error) {
	query := `SELECT epoch, coalesce(job_id, 0), stage_claims FROM incidents WHERE id = $1` + tx.forUpdate()
	var own Ownership
	err := tx.QueryRowContext(ctx, query, id).Scan(&own.Epoch, &own.JobID, &own.Claims)
	if errors.Is(err, sql.ErrNoRows) {
		return own, UnknownIncident(id)
	}
	return own, err
}

// Fence locks an incident, and fails with ErrFenced unless it is still at epoch.
func (tx *Tx) Fence(ctx context.Context, id string, epoch int64) error {
	own, err := tx.Lock(ctx, id)
	if refusal.Is(err, refusal.KindNotFound) || err == nil && own.Epoch != epoch {
		return ErrFenced
	}
	return err
}

// Assign gives an incident to a job, and fences off whichever run had it.
func (tx *Tx) Assign(ctx context.Context, id string, job Job) error {
	return tx.exec(ctx, `UPDATE incidents SET epoch = epoch + 1, job_id = $2, queue = $3, node = '' WHERE id = $1`, id, job.ID, job.Queue)
}

// Claim makes this node the owner of an incident, or fails with ErrFenced if the job no longer has it.
func (s *Store) Claim(ctx context.Context, id string, jobID int64) (own Ownership, err error) {
	err = s.writer.QueryRowContext(ctx, `UPDATE incidents SET epoch = epoch + 1, stage_claims = stage_claims + 1, node = $3
		WHERE id = $1 AND job_id = $2 RETURNING epoch, job_id, stage_claims`, id, jobID, s.node).Scan(&own.Epoch, &own.JobID, &own.Claims)
	if errors.Is(err, sql.ErrNoRows) {
		return own, ErrFenced
	}
	return own, err
}

// ResetClaims notes that the incident has got further, or was let go on purpose.
func (tx *Tx) ResetClaims(ctx context.Context, id string) error {
	return tx.exec(ctx, `UPDATE incidents SET stage_claims = 0 WHERE id = $1`, id)
}

// Epoch returns the epoch that an incident is at, which is -1 once it is deleted.
func (s *Store) Epoch(ctx context.Context, id string) (epoch int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT coalesce(max(epoch), -1) FROM incidents WHERE id = $1`, id).Scan(&epoch)
	return epoch, err
}

// DropJob deletes a job whatever its state. River's own calls leave a running job in place until
// its worker answers, which a dead one never does.
func (tx *Tx) DropJob(ctx context.Context, jobID int64) error {
	return tx.exec(ctx, `DELETE FROM river_job WHERE id = $1`, jobID)
}

// Stranded returns, by incident, the jobs on a private queue that no node works any more.
func (s *Store) Stranded(ctx context.Context, privatePrefix string) (map[string]int64, error) {
	return collectMap[int64](ctx, s.reader, `SELECT id, job_id FROM incidents i WHERE job_id IS NOT NULL AND queue > $1 AND queue LIKE $2
		AND NOT EXISTS (SELECT 1 FROM nodes n WHERE i.queue LIKE n.queue || '%')`, privatePrefix, privatePrefix+"%")
}

// OwnerAddress returns where the node that runs an incident can be reached. It is "" when that is
// this node, or none.
func (s *Store) OwnerAddress(ctx context.Context, id string) (address string, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT coalesce(max(n.address), '') FROM incidents i JOIN nodes n ON n.id = i.node
		WHERE i.id = $1 AND n.id <> $2`, id, s.node).Scan(&address)
	return address, err
}
