package store_test

import (
	"strings"
	"sync"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

func TestNodesShareADatabaseBehindPgBouncer(t *testing.T) {
	for mode, options := range map[string]string{"session": "", "transaction": "&default_query_exec_mode=cache_describe"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			database := storetest.PgBouncer(t, mode) + options
			nodes := []*store.Store{storetest.Open(t, database), storetest.Open(t, database)}
			id := create(t, nodes[0], &pb.Finding{}).GetId()
			var group sync.WaitGroup
			for i := range 8 {
				group.Go(func() {
					if err := edit(nodes[i%2], id, noteOf("note")); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
			in, err := nodes[1].Incident(t.Context(), id)
			check(t, err)
			var limit string
			check(t, nodes[1].Write(t.Context(), func(tx *store.Tx) error {
				return tx.QueryRowContext(t.Context(), `SHOW idle_in_transaction_session_timeout`).Scan(&limit)
			}))
			if in.GetLastSequence() != 9 || limit != "3s" {
				t.Errorf("%d events, and a paused node holds its locks for %s", in.GetLastSequence(), limit)
			}
		})
	}
}

func TestAPoolerThatLosesPreparedStatementsIsNamed(t *testing.T) {
	t.Parallel()
	database := storetest.PgBouncer(t, "transaction")
	for range 3 {
		s, err := store.Open(t.Context(), database)
		if err != nil {
			if !strings.Contains(err.Error(), "add default_query_exec_mode=cache_describe") {
				t.Error(err)
			}
			return
		}
		defer s.Close()
		create(t, s, &pb.Finding{}) // A later PgBouncer keeps them.
	}
}
