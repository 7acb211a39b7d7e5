package store

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
)

func TestSQLiteNeitherSortsEveryIncidentForAListNorReadsThemToCount(t *testing.T) {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "patchlane.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	plan := func(columns string, chosen selection, ending string) string {
		var args arguments
		query := `EXPLAIN QUERY PLAN SELECT ` + columns + ` FROM incidents` + chosen.where(&args) + ending
		steps, err := collect(t.Context(), s.reader, func(rows *sql.Rows, step *string) error { return rows.Scan(new(int), new(int), new(int), step) }, query, args...)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(steps, "; ")
	}
	for _, filter := range []Filter{{}, {Search: "word"}, {States: []pb.IncidentState{incident.Queued, incident.Cancelled}}} {
		if got := plan("summary", filter.selection(realToList), ` ORDER BY created_at DESC, id DESC LIMIT 50`); !strings.Contains(got, "incidents_by_") {
			t.Errorf("a list by %+v: %s", filter, got)
		}
	}
	if got := plan("state, count(*)", Filter{}.selection(realToCount), ` GROUP BY state`); !strings.Contains(got, "COVERING INDEX") {
		t.Errorf("the counts: %s", got)
	}
}
