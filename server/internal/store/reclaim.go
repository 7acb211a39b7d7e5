package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

// incrementalVacuum is the value of SQLite's auto_vacuum under which free pages can be given back.
const incrementalVacuum = 2

const unpinned = `NOT EXISTS (SELECT 1 FROM pins WHERE pins.digest = sources.digest)`

// Reclaim deletes the source that no incident names any more, and frees the space of all that was deleted.
func (s *Store) Reclaim(ctx context.Context) error {
	if err := s.Write(ctx, func(tx *Tx) error { return tx.sweepSource(ctx) }); err != nil {
		return err
	}
	if s.postgres {
		return s.exec(ctx, `VACUUM (SKIP_LOCKED) incidents, records, events, transactions, marks, chunks`)
	}
	// A few megabytes at a time, so that other writes get their turn.
	for free := 1; free > 0; {
		err := s.Write(ctx, func(tx *Tx) error {
			// The pragma frees one page for each step, so its rows must be read.
			if err := each(ctx, tx, noRows, `PRAGMA incremental_vacuum(2000)`); err != nil {
				return err
			}
			return tx.QueryRowContext(ctx, `SELECT freelist_count FROM pragma_freelist_count, pragma_auto_vacuum
				WHERE auto_vacuum = $1 UNION ALL SELECT 0`, incrementalVacuum).Scan(&free)
		})
		if err != nil {
			return err
		}
	}
	// A long read, such as a backup, keeps the log from being emptied. A later checkpoint does that.
	return s.onWriter(ctx, `PRAGMA busy_timeout = 200`, `PRAGMA wal_checkpoint(TRUNCATE)`, `PRAGMA busy_timeout = 30000`)
}

// ReclaimIfOwed is Reclaim if a deletion was cut short before it had freed its source.
func (s *Store) ReclaimIfOwed(ctx context.Context) error {
	var owed int
	if err := s.reader.QueryRowContext(ctx, `SELECT count(*) FROM sources WHERE `+unpinned).Scan(&owed); err != nil || owed == 0 {
		return err
	}
	return s.Reclaim(ctx)
}

// Scrub is Reclaim that also leaves in a SQLite file no trace of what was deleted or replaced. It
// writes the whole file again, and other writes wait meanwhile.
func (s *Store) Scrub(ctx context.Context) error {
	if s.postgres {
		return s.Reclaim(ctx)
	}
	// The copy that VACUUM makes must not be held in memory.
	if err := s.onWriter(ctx, `PRAGMA temp_store = FILE`, `VACUUM`, `PRAGMA temp_store = MEMORY`); err != nil {
		return err
	}
	var busy, frames, moved int
	if err := s.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved); err != nil || busy == 0 {
		return err
	}
	return refusal.Unavailable("DATABASE_BUSY", "old pages stay in the write-ahead log while another process reads the database; try again when it has finished")
}

// onWriter runs statements on SQLite's one writing connection, outside any transaction. It runs them
// all, so that the last can undo the first.
func (s *Store) onWriter(ctx context.Context, statements ...string) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		_, failure := conn.ExecContext(context.WithoutCancel(ctx), statement)
		err = errors.Join(err, failure)
	}
	return errors.Join(err, conn.Close())
}

// allowShrinking rewrites, once, a SQLite file that was made unable to give pages back.
func (s *Store) allowShrinking(ctx context.Context) error {
	var mode int
	if err := s.writer.QueryRowContext(ctx, `PRAGMA auto_vacuum`).Scan(&mode); err != nil || mode == incrementalVacuum {
		return err
	}
	return s.Scrub(ctx)
}

func (tx *Tx) sweepSource(ctx context.Context) error {
	if err := tx.lockSource(ctx); err != nil {
		return err
	}
	// Locking first makes the deletion, which is a later statement, see the pins that were on their way.
	digests, err := collect(ctx, tx, scanOne[string], `SELECT digest FROM sources WHERE `+unpinned+tx.onPostgres(` FOR UPDATE`))
	if err != nil || len(digests) == 0 {
		return err
	}
	for _, digest := range digests {
		if err := tx.exec(ctx, `DELETE FROM sources WHERE digest = $1 AND `+unpinned, digest); err != nil {
			return err
		}
	}
	used, err := tx.usedChunks(ctx)
	if err != nil {
		return err
	}
	stored, err := collect(ctx, tx, scanOne[[]byte], `SELECT id FROM chunks`)
	if err != nil {
		return err
	}
	unused := slices.DeleteFunc(stored, func(id []byte) bool { return used[chunkID(id)] })
	return eachAmong(ctx, tx, noRows, `DELETE FROM chunks WHERE id`, nil, anys(unused))
}

func (tx *Tx) usedChunks(ctx context.Context) (map[chunkID]bool, error) {
	used := map[chunkID]bool{}
	use := func(joined []byte) {
		for _, id := range splitIDs(joined) {
			used[id] = true
		}
	}
	err := each(ctx, tx, func(rows *sql.Rows) error {
		var pages sql.RawBytes
		err := rows.Scan(&pages)
		use(pages)
		return err
	}, `SELECT pages FROM sources`)
	if err != nil {
		return nil, err
	}
	for pages := range slices.Chunk(slices.Collect(maps.Keys(used)), chunksAtOnce) {
		listed, err := readChunks(ctx, tx, pages)
		if err != nil {
			return nil, err
		}
		use(listed)
	}
	return used, nil
}
