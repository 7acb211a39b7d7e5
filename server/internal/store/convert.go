package store

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/patchlane/patchlane/server/internal/incident"
)

// convertAtOnce is how many incidents one transaction converts.
const convertAtOnce = 100

// convert rewrites what schemas 3 and 4 stored. Each step commits by itself, so one that is
// interrupted goes on at the next start.
func (s *Store) convert(ctx context.Context) error {
	digests, err := collect(ctx, s.reader, scanOne[string], `SELECT digest FROM whole_trees`)
	if err != nil {
		return err
	}
	for _, digest := range digests {
		if err := s.convertTree(ctx, digest); err != nil {
			return fmt.Errorf("convert tree %s: %w", digest, err)
		}
	}
	for {
		var args arguments
		query := `SELECT id FROM incidents WHERE converted = 0` + args.limit(convertAtOnce)
		ids, err := collect(ctx, s.reader, scanOne[string], query, args...)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = s.Write(ctx, func(tx *Tx) error {
			for _, id := range ids {
				if err := tx.convertIncident(ctx, id); err != nil {
					return fmt.Errorf("convert incident %s: %w", id, err)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// convertTree cuts up a tree that was stored as one compressed tar.
func (s *Store) convertTree(ctx context.Context, digest string) error {
	var packed []byte
	if err := s.reader.QueryRowContext(ctx, `SELECT content FROM whole_trees WHERE digest = $1`, digest).Scan(&packed); err != nil {
		return err
	}
	tar, err := zstd.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	defer tar.Close()
	err = s.packTree(ctx, digest, func(w io.Writer) error {
		_, err := tar.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	return s.exec(ctx, `DELETE FROM whole_trees WHERE digest = $1`, digest)
}

// convertIncident moves an incident's transactions out of its records, and gives it runs, pins and rejections.
func (tx *Tx) convertIncident(ctx context.Context, id string) error {
	in, err := readParts(ctx, tx, id, withoutTransactions)
	if err != nil {
		return err
	}
	change := incident.Edit(in, in.GetUpdateTime().AsTime())
	change.FindingEdited = true
	change.RecoverRuns()
	if err := change.Relist(); err != nil {
		return err
	}
	for _, attempt := range in.GetAttempts() {
		if err := tx.saveRejection(ctx, in, attempt.GetPatch(), attempt.GetDecision()); err != nil {
			return err
		}
	}
	if err := tx.saveRejection(ctx, in, in.GetPatch(), in.GetDecision()); err != nil {
		return err
	}
	if err := tx.pinTrees(ctx, id, treesOf(in.GetBase())); err != nil {
		return err
	}
	if err := tx.updateRow(ctx, change); err != nil {
		return err
	}
	if err := tx.saveParts(ctx, change, true); err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE incidents SET converted = 1 WHERE id = $1`, id)
}
