package store

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// QueueConfig returns the settings that all of a node's River clients share. Any of them may be elected
// to look after every queue. part tells a node's clients apart, and is empty for the pipeline's.
func (s *Store) QueueConfig(part string, logger *slog.Logger) *river.Config {
	return &river.Config{
		ID:                strings.TrimSuffix(s.node+"/"+part, "/"),
		Logger:            logger,
		FetchCooldown:     5 * time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,
		// Workers have their own limits, and a dead node's jobs are rescued by its beat.
		JobTimeout:           -1,
		RescueStuckJobsAfter: 30 * 24 * time.Hour,
		Workers:              river.NewWorkers(),
	}
}

// JobOwner returns the node that last took a job.
func JobOwner(job *rivertype.JobRow) string {
	node, _, _ := strings.Cut(job.AttemptedBy[len(job.AttemptedBy)-1], "/")
	return node
}

// ReleaseJob offers a running job to any node, unless one has taken it again since. It suits only work
// that is safe to do twice.
func (s *Store) ReleaseJob(ctx context.Context, job *rivertype.JobRow) error {
	return s.exec(ctx, `UPDATE river_job SET state = 'available' WHERE id = $1 AND attempt = $2 AND state = 'running'`, job.ID, job.Attempt)
}
