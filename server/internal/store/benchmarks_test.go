package store_test

import (
	"sync"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

func TestEachBenchmarkRowCountsOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		for _, id := range []string{"1", "2", "3"} {
			b := &store.Benchmark{Benchmark: &pb.Benchmark{Id: id}, Target: "target-" + id, Queue: "queue-" + id, ChalkWanted: true}
			if err := s.Write(ctx, func(tx *store.Tx) error { return tx.PutBenchmark(ctx, b) }); err != nil {
				t.Fatal(err)
			}
		}
		var nodes sync.WaitGroup
		for i := range 12 {
			nodes.Go(func() {
				if err := s.AddBenchmarkRow(ctx, "2", i%4, &pb.BenchmarkRow{Passed: i%4 > 0}); err != nil {
					t.Error(err)
				}
			})
		}
		nodes.Wait()

		pending, err := s.PendingBenchmarks(ctx, "queue-2")
		if err != nil || len(pending) != 1 || pending[0].Finished != 4 || pending[0].Passed != 3 || !pending[0].ChalkWanted {
			t.Errorf("pending are %v: %v", pending, err)
		}
		if rows, err := s.BenchmarkRows(ctx, "2", 1, 3); err != nil || len(rows) != 2 || rows[0].Slot > rows[1].Slot {
			t.Errorf("the second and third to arrive are %v: %v", rows, err)
		}
		if page, err := s.Benchmarks(ctx, []string{"target-1", "target-3"}, "3", 5); err != nil || len(page) != 1 || page[0].Id != "1" {
			t.Errorf("the page is %v: %v", page, err)
		}
	})
}
