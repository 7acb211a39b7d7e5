// Package storetest gives tests real databases of both kinds.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/store"
)

// PostgresVariable names the URL of a PostgreSQL server on which tests may create databases.
const PostgresVariable = "PATCHLANE_TEST_POSTGRES"

// Each runs a test on a new store of each kind.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	EachDatabase(t, func(t *testing.T, database string) { test(t, Open(t, database)) })
}

// EachDatabase runs a test with the address of an empty database of each kind.
func EachDatabase(t *testing.T, test func(t *testing.T, database string)) {
	for name, database := range map[string]func(testing.TB) string{"sqlite": SQLite, "postgres": Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, database(t))
		})
	}
}

// Open returns a store that closes with the test.
func Open(t testing.TB, database string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// SQLite returns the path of a database that does not exist yet.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "patchlane.db") }

// Postgres returns the URL of an empty database, which is dropped with the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv(PostgresVariable)
	if server == "" {
		needs.Skip(t, "PostgreSQL: set "+PostgresVariable+" to a server's URL")
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	admin := func(statement string) {
		conn, err := pgx.Connect(context.Background(), server)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(context.Background())
		if _, err := conn.Exec(context.Background(), statement); err != nil {
			t.Fatal(err)
		}
	}
	name := "patchlane_" + strings.ToLower(rand.Text())
	admin("CREATE DATABASE " + name)
	t.Cleanup(func() { admin("DROP DATABASE " + name + " WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}
