package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, s *store.Store, finding *pb.Finding) *pb.Incident {
	t.Helper()
	c, err := incident.Raise(&pb.Incident{Id: uuid.Must(uuid.NewV7()).String(), Reporter: "by-" + finding.GetTarget(), Finding: finding}, time.Now())
	check(t, err)
	check(t, s.Write(t.Context(), func(tx *store.Tx) error { return tx.Create(t.Context(), c, store.Job{ID: 1, Queue: "default"}) }))
	return c.Incident
}

func edit(s *store.Store, id string, fn func(*incident.Change) error) error {
	ctx := context.Background()
	return s.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.UpdateBody(ctx, id, fn)
		return err
	})
}

func noteOf(words string) func(*incident.Change) error {
	return func(c *incident.Change) error {
		c.Emit(incident.Note("%s", words))
		return nil
	}
}

func TestAnIncidentComesBackWhole(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		in := create(t, s, &pb.Finding{Title: "'); DROP TABLE incidents; --\x00", Transactions: []*pb.Transaction{{Id: "t", AmountCents: 5}}})
		got, err := s.Incident(t.Context(), in.GetId())
		if check(t, err); !proto.Equal(got, in) {
			t.Fatalf("got %v, want %v", got, in)
		}
		check(t, edit(s, in.GetId(), func(c *incident.Change) error {
			c.AddLeads([]*pb.Lead{{Note: "bad \xff byte"}})
			return nil
		}))
		got, err = s.Incident(t.Context(), in.GetId())
		if check(t, err); !proto.Equal(got.GetFinding(), in.GetFinding()) || got.GetLeads()[0].GetNote() != "bad \uFFFD byte" {
			t.Fatalf("after an edit of the body: %v", got)
		}
		if _, err := s.Incident(t.Context(), "missing"); !refusal.Is(err, refusal.KindNotFound) {
			t.Fatal(err)
		}
	})
}

func TestAnEventNeitherRewritesNorLosesTheAttempts(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		id, large := create(t, s, &pb.Finding{}).GetId(), strings.Repeat("large ", 10_000)
		for _, step := range []func(*incident.Change) error{
			func(c *incident.Change) error {
				c.Incident.Reproduction = &pb.Reproduction{Failure: large}
				c.AddLeads([]*pb.Lead{{Note: large}})
				return errors.Join(c.Move(incident.Reproducing, ""), c.Move(incident.Patching, ""),
					c.Propose(&pb.Attempt{Patch: &pb.Patch{Diff: large, Sha256: "patch", Files: []string{"a"}}, Report: &pb.Report{Summary: large}}),
					c.Judge(&pb.Verification{Verdict: pb.Verdict_VERDICT_REJECTED, Proofs: []*pb.Proof{{Output: large}}}))
			},
			func(c *incident.Change) error { return c.Cancel("lead", "") },
		} {
			want, err := s.ActOn(t.Context(), store.AuditEntry{Subject: id}, func(_ *store.Tx, c *incident.Change) error { return step(c) })
			check(t, errors.Join(err, edit(s, id, func(c *incident.Change) error {
				if size := proto.Size(c.Incident); size > 1500 {
					t.Errorf("an event rewrites %d bytes", size)
				}
				want.UpdateTime = c.Now
				return nil
			})))
			got, err := s.Incident(t.Context(), id)
			if check(t, err); !proto.Equal(got, want) {
				t.Fatal("the incident came back changed")
			}
			page, err := s.List(t.Context(), store.Filter{}, store.Position{}, 1)
			if check(t, err); page[0].GetVerdict() != pb.Verdict_VERDICT_REJECTED {
				t.Errorf("its summary is %v", page[0])
			}
		}
	})
}

func TestAFailedChangeLeavesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		id, failure := create(t, s, &pb.Finding{}).GetId(), errors.New("no")
		err := s.Act(t.Context(), "lead", "cancel", func(tx *store.Tx, _ *store.AuditEntry) error {
			_, err := tx.Update(t.Context(), id, func(c *incident.Change) error { return c.Cancel("lead", "") })
			return errors.Join(err, failure)
		})
		got, _ := s.Incident(t.Context(), id)
		events, _ := s.Events(t.Context(), id, 0, 10)
		if !errors.Is(err, failure) || got.GetState() != incident.Queued || len(events) != 1 {
			t.Fatalf("%v, %s, %d events", err, got.GetState(), len(events))
		}
		check(t, s.Audit(t.Context(), func(e store.AuditEntry) error { return fmt.Errorf("logged %v", e) }))
	})
}

func TestTheDatabaseRefusesWorkWithNoJob(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		err := edit(s, create(t, s, &pb.Finding{}).GetId(), func(c *incident.Change) error {
			c.Idle = true
			return nil
		})
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "check constraint") {
			t.Fatal(err)
		}
	})
}

func TestWatchersOnTwoNodesSeeEveryEventOnce(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		nodes := []*store.Store{storetest.Open(t, database), storetest.Open(t, database)}
		id := create(t, nodes[0], &pb.Finding{}).GetId()
		const writers, each = 4, 60
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() {
				for range each {
					if err := edit(nodes[i%2], id, noteOf("note")); err != nil {
						t.Error(err)
					}
				}
			})
		}
		follow := func(node *store.Store, at int64) {
			watcher := node.Watch(id, at)
			defer watcher.Close()
			for at < 1+writers*each {
				events, _, changed, err := watcher.Next(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				for _, event := range events {
					if at++; event.GetSequence() != at {
						t.Errorf("got event %d, want %d", event.GetSequence(), at)
						return
					}
				}
				if len(events) == 0 {
					<-changed
				}
			}
		}
		for i := range 6 {
			group.Go(func() { follow(nodes[i%2], 0) })
		}
		group.Wait()
		follow(nodes[0], 3) // From further back than a feed remembers.
	})
}

func TestOnlyTheLastClaimMayWrite(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, id := t.Context(), create(t, s, &pb.Finding{}).GetId()
		fence := func(own store.Ownership) error {
			return s.Write(ctx, func(tx *store.Tx) error { return tx.Fence(ctx, id, own.Epoch) })
		}
		first, err := s.Claim(ctx, id, 1)
		check(t, errors.Join(err, fence(first)))
		check(t, s.Write(ctx, func(tx *store.Tx) error { return tx.Assign(ctx, id, store.Job{ID: 2}) }))
		if _, err := s.Claim(ctx, id, 1); !errors.Is(err, store.ErrFenced) || !errors.Is(fence(first), store.ErrFenced) {
			t.Fatal("a replaced job can still write")
		}
		second, err := s.Claim(ctx, id, 2)
		check(t, errors.Join(err, fence(second), edit(s, id, func(c *incident.Change) error { return c.Cancel("lead", "") })))
		if !errors.Is(fence(second), store.ErrFenced) {
			t.Fatal("a cancelled run can still write")
		}
	})
}

func TestPagesCoverEachIncidentOnceInOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var awaiting, others, targetA []string
		for i := range 12 {
			id := create(t, s, &pb.Finding{Target: string(rune('a' + i%2))}).GetId()
			if i%2 == 0 {
				targetA = slices.Insert(targetA, 0, id)
			}
			if i%3 != 0 {
				others = slices.Insert(others, 0, id)
				continue
			}
			awaiting = slices.Insert(awaiting, 0, id)
			check(t, edit(s, id, func(c *incident.Change) error {
				c.Incident.State = incident.AwaitingApproval
				return nil
			}))
		}
		scored, err := incident.Raise(&pb.Incident{Id: uuid.Must(uuid.NewV7()).String(), BenchmarkId: "b", Finding: &pb.Finding{}}, time.Now())
		scored.Incident.State = incident.AwaitingApproval
		check(t, errors.Join(err, s.Write(t.Context(), func(tx *store.Tx) error { return tx.Create(t.Context(), scored, store.Job{}) })))
		for _, test := range []struct {
			filter store.Filter
			want   []string
		}{
			{store.Filter{AwaitingFirst: true}, slices.Concat(awaiting, others)},
			{store.Filter{BenchmarkID: "b", AwaitingFirst: true}, []string{scored.Incident.GetId()}},
			{store.Filter{States: []pb.IncidentState{incident.AwaitingApproval}}, awaiting},
			{store.Filter{States: []pb.IncidentState{incident.Queued}}, others},
			{store.Filter{Target: "a"}, targetA},
			{store.Filter{Target: "a", Severity: pb.Severity_SEVERITY_MEDIUM, Scope: store.Scope{Reporter: "by-a", Targets: []string{"a", "b"}}}, targetA},
			{store.Filter{Target: "a", States: []pb.IncidentState{incident.AwaitingApproval}, AwaitingFirst: true}, []string{awaiting[1], awaiting[3]}},
			{store.Filter{Scope: store.Scope{Targets: []string{"a", "z"}}}, targetA},
			{store.Filter{Scope: store.Scope{Reporter: "by-a"}}, targetA},
			{store.Filter{Scope: store.Scope{DemoOnly: true}}, nil},
			{store.Filter{Severity: pb.Severity_SEVERITY_LOW}, nil},
		} {
			for size := 1; size <= 5; size++ {
				var got []string
				for after, more := (store.Position{}), true; more; {
					page, err := s.List(t.Context(), test.filter, after, size)
					check(t, err)
					for _, summary := range page {
						got, after = append(got, summary.GetId()), store.PositionOf(summary)
					}
					more = len(page) == size
				}
				if !slices.Equal(got, test.want) {
					t.Errorf("%+v by %d: got %v, want %v", test.filter, size, got, test.want)
				}
			}
		}
	})
}

func TestATreeIsReadByAnotherNode(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		files, err := tree.New(map[string]tree.File{"a b/é.go": {Data: []byte("x\r\n\x00"), Mode: tree.Executable}})
		check(t, errors.Join(err, storetest.Open(t, database).PutTree(t.Context(), files)))
		got, err := storetest.Open(t, database).Tree(t.Context(), files.Digest())
		if check(t, err); got == files || len(tree.Compare(files, got)) != 0 {
			t.Fatalf("got %v", got.Paths())
		}
	})
}

func TestTamperingWithTheAuditLogShows(t *testing.T) {
	for name, damage := range map[string]string{
		"edited":    `UPDATE audit SET caller = 'other' WHERE sequence = 2`,
		"removed":   `DELETE FROM audit WHERE sequence = 2`,
		"truncated": `DELETE FROM audit WHERE sequence = 3`,
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, s *store.Store) {
				var group sync.WaitGroup
				for range 3 {
					group.Go(func() {
						if err := s.Act(t.Context(), "lead", "approve", func(*store.Tx, *store.AuditEntry) error { return nil }); err != nil {
							t.Error(err)
						}
					})
				}
				group.Wait()
				ignore := func(store.AuditEntry) error { return nil }
				check(t, s.Audit(t.Context(), ignore))
				check(t, s.Write(t.Context(), func(tx *store.Tx) error {
					_, err := tx.ExecContext(t.Context(), damage)
					return err
				}))
				if err := s.Audit(t.Context(), ignore); err == nil || !strings.Contains(err.Error(), "tampered") {
					t.Fatal(err)
				}
			})
		})
	}
}

func TestOneNodeLeadsAtATime(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		ctx, cancel := context.WithCancel(t.Context())
		leaders := make(chan *store.Store)
		var group sync.WaitGroup
		var leading atomic.Int32
		for range 2 {
			s := storetest.Open(t, database)
			check(t, s.Beat(ctx, "default", ""))
			group.Go(func() {
				_ = s.Lead(ctx, "monitor", func(ctx context.Context) error {
					leading.Add(1)
					leaders <- s
					<-ctx.Done()
					return nil
				})
			})
		}
		first := <-leaders
		select {
		case <-leaders:
			t.Error("two live nodes lead")
		case <-time.After(time.Second):
			check(t, first.Leave(ctx))
			if <-leaders == first || leading.Load() != 2 {
				t.Error("the lease did not pass on")
			}
		}
		cancel()
		group.Wait()
	})
}
