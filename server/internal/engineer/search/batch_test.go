package search

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// prepared returns a round that is ready to try edits, with its cheapest ones.
func prepared(t testing.TB, base *tree.Tree, test string, most int) (*round, []*program.Edit) {
	s := &search{task: taskOf(t, base, test)}
	t.Cleanup(func() { s.Close() })
	if err := s.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := s.newRound(base)
	if err := r.prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := r.aim(t.Context(), r.goals[0]); err != nil {
		t.Fatal(err)
	}
	edits := slices.DeleteFunc(r.candidates(t.Context(), r.suspects(), most), func(edit *program.Edit) bool { return !r.program.Check(edit) })
	return r, edits[:min(most, len(edits))]
}

func runAll(t testing.TB, r *round, batch []*program.Edit) map[int]bool {
	if err := r.compile(t.Context(), r.goals[0].pkg, batch); err != nil {
		t.Fatal(err)
	}
	r.pursuit.batch, r.pursuit.next = batch, 0
	passes := map[int]bool{}
	for r.pursuit.next < len(batch) {
		maps.Copy(passes, must(r.pursuit.passes(t.Context(), r.pursuit.take(math.Inf(1)))))
	}
	return passes
}

const awkward = `-- go.mod --
module example.com/awkward

go 1.22
-- a.go --
package awkward

const limit = 3

var table = map[string]int{"a": limit}

var twice = func(n int) int { return n * 2 }

type flag bool

func Sum[T ~int](items []T, on flag, done chan int) (total T, err any) {
	defer func() { err = recover() }()
	var buffer [limit]T
rows:
	for i, item := range items {
		switch v, ok := table["a"]; {
		case ok && i > v:
			break rows
		case i == 0:
			buffer[i] = item
			fallthrough
		default:
			total += item
		}
		if on {
			goto next
		} else if n := twice(i); n > 1 {
			total++
		}
	next:
		select {
		case n, open := <-done:
			if open { total -= T(n) }
		default:
		}
	}
	switch kind := any(total).(type) {
	case int:
		return T(kind) + buffer[0], nil
	default:
		return 0, nil
	}
}
-- a_test.go --
package awkward

import "testing"

func TestSum(t *testing.T) {
	done := make(chan int, 1)
	done <- 1
	if total, _ := Sum([]int{1, 2, 3, 4, 5}, false, done); total != 14 {
		t.Fatal(total)
	}
}
`

func TestEveryCheckedEditCompilesTogether(t *testing.T) {
	t.Parallel()
	r, edits := prepared(t, targettest.Tree(t, awkward), ".:TestSum", 600)
	batch := slices.Clone(edits)
	if err := r.compile(t.Context(), r.goals[0].pkg, batch); err != nil {
		t.Fatal(err)
	}
	for i, edit := range batch {
		if edit == nil {
			t.Errorf("refused: %s", change(edits[i]))
		}
	}
}

func TestBadEditsSpoilNoOther(t *testing.T) {
	t.Parallel()
	r, _ := prepared(t, broken(t, fixture(t, "library"), "total += 10", "total += 73"), "loans:TestFine", 1)
	site := r.program.Sites[len(r.program.Sites)-2]
	var batch []*program.Edit
	for _, text := range []string{"total += missing", "for {}", "select {}", "panic(0)", "total += 10", "/*"} {
		batch = append(batch, &program.Edit{Site: site, Splices: []program.Splice{site.File.Replace(site.Node, text)}})
	}
	passes := runAll(t, r, batch)
	for i := range batch {
		if passes[i+1] != (i == 4) || (batch[i] == nil) != (i == 0 || i == 5) {
			t.Errorf("edit %d: passed %v, dropped %v", i, passes[i+1], batch[i] == nil)
		}
	}
}

// BenchmarkCandidates tries edits of a small net/http service against a test that starts a server.
func BenchmarkCandidates(b *testing.B) {
	base := broken(b, fixture(b, "library", "service"), standingCheck, "")
	r, edits := prepared(b, base, "web:TestForbidden", firstBatch)
	rate := func(b *testing.B, each int) { b.ReportMetric(float64(b.N*each)/b.Elapsed().Seconds(), "candidates/s") }
	b.Run("one binary", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			// A new order is a new program, which the build cache cannot answer for.
			turn := 1 + i%(len(edits)-1)
			runAll(b, r, slices.Concat(edits[turn:], edits[:turn]))
		}
		rate(b, len(edits))
	})
	b.Run("one build each", func(b *testing.B) {
		workspace := must(r.task.Lab.Open(b.Context(), "baseline", base))
		defer workspace.Close()
		for i := 0; b.Loop(); i++ {
			files, names := must(applied(base, edits[i%len(edits)])), r.goals[0].ids()
			if err := workspace.Sync(b.Context(), files); err != nil {
				b.Fatal(err)
			}
			suite := must(workspace.Build(b.Context(), language.Plan{Files: files, Names: names}))
			must(suite.Run(b.Context(), language.Selection{Names: names, Timeout: time.Second}))
		}
		rate(b, 1)
	})
}

// BenchmarkPropose times a whole search, from opening the sandbox to closing it.
func BenchmarkPropose(b *testing.B) {
	for name, c := range map[string]struct {
		bug   []string
		test  string
		found bool
	}{
		"missing guard": {[]string{standingCheck, ""}, "web:TestForbidden", true},
		"boundary":      {[]string{"day < today", "day <= today"}, "loans:TestFine", true},
		"giving up":     {[]string{"total += 10", "total += 73", "total := 0", "total := 5"}, "loans:TestFine", false},
	} {
		b.Run(name, func(b *testing.B) {
			task := taskOf(b, broken(b, fixture(b, "library", "service"), c.bug...), c.test)
			for b.Loop() {
				if _, err := New(Options{}).Propose(b.Context(), task); (err == nil) != c.found {
					b.Fatal(err)
				}
			}
		})
	}
}
