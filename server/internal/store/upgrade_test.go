package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"
	"github.com/pressly/goose/v3"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

// schema3 sets a database up as the first release did, and returns a way to write its rows.
func schema3(t *testing.T, database string) func(query string, args ...any) {
	driver, dialect := "sqlite", goose.DialectSQLite3
	if store.IsPostgres(database) {
		driver, dialect = "pgx", goose.DialectPostgres
	}
	db, err := sql.Open(driver, database)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	migrations, err := goose.NewProvider(dialect, db, os.DirFS("migrations"))
	check(t, err)
	_, err = migrations.UpTo(t.Context(), 3)
	check(t, err)
	return func(query string, args ...any) {
		t.Helper()
		for i, arg := range args {
			if message, ok := arg.(proto.Message); ok {
				args[i], err = proto.Marshal(message)
				check(t, err)
			}
		}
		_, err := db.ExecContext(t.Context(), query, args...)
		check(t, err)
	}
}

func TestAnUpgradeKeepsAllThatAnIncidentHad(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		ctx, exec, benchmark := t.Context(), schema3(t, database), uuid.NewString()
		files := repository(t, 3, 0)
		var packed bytes.Buffer
		writer, err := zstd.NewWriter(&packed)
		check(t, errors.Join(err, files.WriteTar(writer), writer.Close()))
		exec(`INSERT INTO trees VALUES ($1, $2)`, files.Digest(), packed.Bytes())
		rejected := &pb.Patch{Diff: "-a\n+b\n"}
		for id, requestID := range map[string]string{"real": uuid.NewString(), "scored": benchmark + "/default/0"} {
			exec(`INSERT INTO incidents (id, state, target, severity, reporter, dedup_key, demo, created_at, ended_at, last_sequence, summary)
				VALUES ($1, 7, 'bank', 1, 'scanner', '', 0, 1, 2, 0, $2)`, id, &pb.IncidentSummary{Id: id})
			exec(`INSERT INTO requests VALUES ('scanner', $1, '', $2)`, requestID, id)
			exec(`INSERT INTO records VALUES ($1, 'finding', $2)`, id, &pb.Finding{Target: "bank", Title: "Stolen", Transactions: transfers(0, 2)})
			exec(`INSERT INTO records VALUES ($1, 'incident', $2)`, id, &pb.Incident{
				Id: id, State: incident.Resolved, Run: 2, Guidance: "Look again", Base: &pb.Base{TreeSha256: files.Digest()},
				Impact:   &pb.Impact{Transactions: 2, AmountCents: 200, Customers: 2, Unreviewed: transfers(2, 1)},
				Stages:   []*pb.Stage{{State: incident.Queued}, {State: incident.Declined}, {State: incident.Queued}, {State: incident.Resolved}},
				Attempts: []*pb.Attempt{{Number: 1, Run: 1, Patch: rejected, Decision: &pb.Decision{Caller: "lead"}}, {Number: 2, Run: 2}},
			})
		}

		s := storetest.Open(t, database)
		check(t, s.Reclaim(ctx))
		if got, err := s.Tree(ctx, files.Digest()); err != nil || got.Len() != 3 {
			t.Errorf("its source: %v", err)
		}
		addTo(t, s, "real", transfers(1, 3))
		in, err := s.Incident(ctx, "real")
		check(t, err)
		first, last := in.GetRuns()[0], incident.CurrentRun(in)
		got := fmt.Sprintln(money.Format(in.GetImpact().GetTotals()...), len(in.GetFinding().GetTransactions()), len(in.GetImpact().GetUnreviewed()),
			first.GetState(), first.GetDecision().GetCaller(), last.GetAttempts(), last.GetGuidance())
		if want := "$2.00 2 2 INCIDENT_STATE_DECLINED lead [2] Look again\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		for want, filter := range map[string]store.Filter{"real": {Search: "stolen"}, "scored": {BenchmarkID: benchmark}} {
			if page, err := s.List(ctx, filter, store.Position{}, 10); err != nil || len(page) != 1 || page[0].GetId() != want {
				t.Errorf("%+v: %v, %v", filter, page, err)
			}
		}
		check(t, edit(s, "real", func(c *incident.Change) error {
			rejection, err := c.Archive.Rejection("bank", incident.Fingerprint(rejected))
			if rejection.GetCaller() != "lead" {
				t.Error("the rejection is forgotten")
			}
			return err
		}))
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
