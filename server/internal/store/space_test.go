package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// repository has files of about 10 KB that compress as source does.
func repository(t testing.TB, files int, seed uint64) *tree.Tree {
	random, contents := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
	for i := range files {
		var content strings.Builder
		for range 100 + random.IntN(300) {
			fmt.Fprintf(&content, "\tvalue%d := compute(input%d, %d, err)\n", random.IntN(999), random.IntN(999), random.IntN(99))
		}
		contents[fmt.Sprintf("src/file%04d.go", i)] = content.String()
	}
	made, err := tree.FromText(contents)
	check(t, err)
	return made
}

// commit adds one line to one file.
func commit(t testing.TB, files *tree.Tree, n int) *tree.Tree {
	path := files.Paths()[n*37%files.Len()]
	file, _ := files.File(path)
	next, err := files.With(map[string]tree.File{path: {Data: fmt.Appendf(nil, "// commit %d\n%s", n, file.Data)}})
	check(t, err)
	return next
}

func pin(t testing.TB, s *store.Store, files *tree.Tree) (string, error) {
	c, err := incident.Raise(&pb.Incident{Id: uuid.NewString(), Finding: &pb.Finding{}, Base: &pb.Base{TreeSha256: files.Digest()}}, time.Now())
	check(t, err)
	if err := s.PutTree(t.Context(), files); err != nil {
		return "", err
	}
	return c.Incident.GetId(), s.Write(t.Context(), func(tx *store.Tx) error { return tx.Create(t.Context(), c, store.Job{ID: 1}) })
}

func remove(t testing.TB, s *store.Store, id string) error {
	err := s.Write(t.Context(), func(tx *store.Tx) error { return tx.Delete(t.Context(), id, func(*pb.Incident) error { return nil }) })
	return errors.Join(err, s.Reclaim(t.Context()))
}

func number(t testing.TB, s *store.Store, query string) (n int64) {
	check(t, s.Write(t.Context(), func(tx *store.Tx) error { return tx.QueryRowContext(t.Context(), query).Scan(&n) }))
	return n
}

// onDisk is what the database takes, less PostgreSQL's own tables.
func onDisk(t testing.TB, s *store.Store, database string) int64 {
	check(t, s.Reclaim(t.Context()))
	if store.IsPostgres(database) {
		return number(t, s, `SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables`)
	}
	file, err := os.Stat(database)
	log, logErr := os.Stat(database + "-wal")
	check(t, errors.Join(err, logErr))
	return file.Size() + log.Size()
}

// wantCheapCommits checks that commits cost under twice the first, and that deleting frees them all.
func wantCheapCommits(t *testing.T, files, commits int) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, source := storetest.Open(t, database), repository(t, files, 0)
		empty, first := onDisk(t, s, database), int64(0)
		var ids []string
		for n := range commits {
			source = commit(t, source, n)
			id, err := pin(t, s, source)
			check(t, err)
			if ids = append(ids, id); n == 0 {
				first = onDisk(t, s, database) - empty
			}
		}
		all := onDisk(t, s, database) - empty
		if t.Logf("the first took %d KiB, and all %d KiB", first>>10, all>>10); all >= 2*first {
			t.Error("that is twice as much or more")
		}
		check(t, s.Write(t.Context(), func(tx *store.Tx) (err error) {
			for _, id := range ids[:commits-1] {
				err = errors.Join(err, tx.Delete(t.Context(), id, func(*pb.Incident) error { return nil }))
			}
			return err
		}))
		check(t, s.ReclaimIfOwed(t.Context()))
		if got, err := storetest.Open(t, database).Tree(t.Context(), source.Digest()); err != nil || got.Len() != files || number(t, s, `SELECT count(*) FROM sources`) != 1 {
			t.Fatalf("after the others were deleted, the last commit: %v", err)
		}
		check(t, remove(t, s, ids[commits-1]))
		// PostgreSQL keeps freed pages for later rows, and when it may depends on other databases' transactions.
		left := onDisk(t, s, database) - empty
		if chunks := number(t, s, `SELECT count(*) FROM chunks`); chunks > 0 || !store.IsPostgres(database) && left > first/10 {
			t.Errorf("%d chunks and %d bytes are left", chunks, left)
		}
	})
}

func TestSmallCommitsCostLittleAndDeletingFreesThem(t *testing.T) { wantCheapCommits(t, 400, 20) }

func TestASweepNeverTakesSourceFromAnIncident(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		source, nodes := repository(t, 5, 0), []*store.Store{storetest.Open(t, database), storetest.Open(t, database)}
		var group sync.WaitGroup
		for n := range 4 {
			group.Go(func() {
				for round := 0; round < 5; {
					s := nodes[n%2]
					id, err := pin(t, s, commit(t, source, round%2))
					if errors.Is(err, store.ErrSourceSwept) {
						continue
					}
					const dangling = `SELECT count(*) FROM pins WHERE digest NOT IN (SELECT digest FROM sources)`
					if round++; err != nil || number(t, s, dangling) > 0 {
						t.Errorf("pinning: %v", err)
						return
					}
					fresh := storetest.Open(t, database) // It holds no tree in memory.
					_, err = fresh.Tree(t.Context(), commit(t, source, (round-1)%2).Digest())
					if err := errors.Join(err, fresh.Close(), remove(t, s, id)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
	})
}

func transfers(from, count int) (all []*pb.Transaction) {
	for n := from; n < from+count; n++ {
		all = append(all, &pb.Transaction{Id: fmt.Sprint("t", n), CustomerId: fmt.Sprint("c", n%1000), AmountCents: 100})
	}
	return all
}

func addTo(t testing.TB, s *store.Store, id string, transactions []*pb.Transaction) (in *pb.Incident) {
	check(t, s.Write(t.Context(), func(tx *store.Tx) (err error) {
		in, err = tx.UpdateWithoutTransactions(t.Context(), id, func(c *incident.Change) error { return c.AddTransactions(transactions) })
		return err
	}))
	return in
}

func TestAddingATransactionCostsTheSameHoweverManyThereAre(t *testing.T) {
	for _, database := range []func(testing.TB) string{storetest.SQLite, storetest.Postgres} {
		s := storetest.Open(t, database(t))
		var allocations []float64
		for _, held := range []int{10, 20_000} {
			id, next := create(t, s, &pb.Finding{Transactions: transfers(0, held)}).GetId(), held
			var answer *pb.Incident
			allocations = append(allocations, testing.AllocsPerRun(5, func() {
				answer = addTo(t, s, id, transfers(next-1, 2))
				next++
			}))
			got, err := s.Incident(t.Context(), id)
			check(t, err)
			atOnce, err := incident.Raise(&pb.Incident{Finding: &pb.Finding{Transactions: transfers(0, next)}}, time.Now())
			check(t, err)
			if !proto.Equal(got.GetImpact(), atOnce.Incident.GetImpact()) || !proto.Equal(got.GetFinding(), atOnce.Incident.GetFinding()) || proto.Size(answer) > 1000 {
				t.Errorf("one at a time gives %v in an answer of %d bytes, and all at once %v", got.GetImpact(), proto.Size(answer), atOnce.Incident.GetImpact())
			}
		}
		if allocations[1] > 1.5*allocations[0] {
			t.Errorf("%v allocations", allocations)
		}
	}
}
