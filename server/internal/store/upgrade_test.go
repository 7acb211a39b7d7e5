package store_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

func TestAnUpgradeFindsTheIncidentsOfEarlierBenchmarks(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		old, benchmark := storetest.Open(t, database), uuid.NewString()
		want := map[string]string{}
		for requestID, benchmarkID := range map[string]string{benchmark + "/default/0": benchmark, uuid.NewString(): ""} {
			id := create(t, old, &pb.Finding{}).GetId()
			want[id] = benchmarkID
			check(t, old.Write(t.Context(), func(tx *store.Tx) error { return tx.Answer(t.Context(), store.Request{ID: requestID}, id) }))
		}
		for _, undo := range []string{
			`ALTER TABLE incidents DROP COLUMN benchmark_id`,
			`ALTER TABLE incidents RENAME COLUMN stage_claims TO claims`,
			`DELETE FROM goose_db_version WHERE version_id = 4`,
		} {
			check(t, old.Write(t.Context(), func(tx *store.Tx) error {
				_, err := tx.ExecContext(t.Context(), undo)
				return err
			}))
		}
		page, err := storetest.Open(t, database).List(t.Context(), store.Filter{}, store.Position{}, 10)
		got := map[string]string{}
		for _, summary := range page {
			got[summary.GetId()] = summary.GetBenchmarkId()
		}
		if check(t, err); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestADatabaseFromALaterReleaseIsRefused(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		check(t, storetest.Open(t, database).Write(t.Context(), func(tx *store.Tx) error {
			_, err := tx.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
			return err
		}))
		if _, err := store.Open(t.Context(), database); err == nil || !strings.Contains(err.Error(), "later release") {
			t.Fatal(err)
		}
	})
}

func TestABackupIsTakenOnlineAndIsPrivate(t *testing.T) {
	database, backup := filepath.Join(t.TempDir(), "a ?#% b.db"), storetest.SQLite(t)
	id := create(t, storetest.Open(t, database), &pb.Finding{}).GetId()
	check(t, store.CopySQLite(t.Context(), database, backup))
	if store.CopySQLite(t.Context(), database, backup) == nil {
		t.Error("a file was overwritten")
	}
	_, err := storetest.Open(t, backup).Incident(t.Context(), id)
	check(t, err)
	for _, file := range []string{database, database + "-wal", backup} {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file, info, err)
		}
	}
	junk := storetest.SQLite(t)
	check(t, os.WriteFile(junk, []byte(strings.Repeat("not a database ", 100)), 0o600))
	if err := store.CopySQLite(t.Context(), junk, storetest.SQLite(t)); err == nil || !strings.Contains(err.Error(), "not a Patchlane database") {
		t.Error(err)
	}
}
