package search

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

type timeline struct {
	engineer.Log
	mu      sync.Mutex
	events  []string
	kept    []string
	onEvent func(summary string)
}

func (l *timeline) Emit(event *pb.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event.GetSummary())
	if l.onEvent != nil {
		l.onEvent(event.GetSummary())
	}
}

func (l *timeline) Keep(_ context.Context, _ string, content []byte) error {
	l.kept = append(l.kept, string(content))
	return nil
}

func taskOf(t testing.TB, base *tree.Tree, tests ...string) *engineer.Task {
	lab := targettest.LabOf(t, base)
	return &engineer.Task{
		Lab: lab, Log: &timeline{}, Reproduction: &pb.Reproduction{Tests: tests},
		Read: func(ctx context.Context, candidate *tree.Tree) (pb.Reading, error) {
			workspace, err := lab.Open(ctx, "probe", candidate)
			if err != nil {
				return 0, err
			}
			defer workspace.Close()
			report, err := workspace.RunTests(ctx, tests)
			for _, id := range tests {
				if err != nil || report.Tests[id].Status != language.Passed {
					return pb.Reading_READING_RED, err
				}
			}
			return pb.Reading_READING_GREEN, nil
		},
	}
}

// fixture joins archives from testdata.
func fixture(t testing.TB, names ...string) (archive string) {
	for _, name := range names {
		data, err := os.ReadFile("testdata/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		archive += string(data[strings.Index(string(data), "-- "):])
	}
	return archive
}

// broken replaces each right text with the wrong one that follows it.
func broken(t testing.TB, archive string, pairs ...string) *tree.Tree {
	for i := 0; i < len(pairs); i += 2 {
		if strings.Count(archive, pairs[i]) != 1 {
			t.Fatalf("%q is not in the fixture exactly once", pairs[i])
		}
		archive = strings.Replace(archive, pairs[i], pairs[i+1], 1)
	}
	return targettest.Tree(t, archive)
}

func diffOf(t testing.TB, before, after *tree.Tree) string {
	patch, err := tree.Diff(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return patch.GetDiff()
}

func gaveUp(t *testing.T, task *engineer.Task, options Options, reason string) []*pb.Lead {
	t.Helper()
	proposal, err := New(options).Propose(t.Context(), task)
	if proposal != nil {
		t.Fatalf("proposed:\n%s", diffOf(t, task.Lab.Base, proposal.Tree))
	}
	result, ok := errors.AsType[*engineer.GaveUp](err)
	if !ok || !strings.Contains(result.Reason, reason) {
		t.Fatalf("got %v, want to give up with %q", err, reason)
	}
	return result.Leads
}

const standingCheck = "\tif err := member.inGoodStanding(); err != nil {\n\t\treturn 0, err\n\t}\n"

func TestRestoresTheOriginal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ tests, bugs []string }{
		"missing guard, seen from another package": {[]string{"web:TestForbidden"}, []string{standingCheck, ""}},
		"subtest, with candidates that hang":       {[]string{"loans:TestFine/on_time"}, []string{"day < today", "day <= today"}},
		"named constant":                           {[]string{"loans:TestDue"}, []string{"loanDays = 14", "loanDays = 15"}},
		"missing update":                           {[]string{"loans:TestReturn"}, []string{"\tmember.Loans--\n", ""}},
		"missing check":                            {[]string{"loans:TestNotYours"}, []string{"\tif book.Holder != name {\n\t\treturn ErrNotYours\n\t}\n", ""}},
		"lost import":                              {[]string{"loans:TestCase"}, []string{"strings.ToLower(title)", "title", "\t\"strings\"\n", ""}},
		"two bugs": {
			[]string{"loans:TestSuspended", "loans:TestFine"},
			[]string{standingCheck, "", "fine(book.Due, today)", "fine(today, book.Due)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			archive := fixture(t, "library")
			if strings.HasPrefix(c.tests[0], "web:") {
				archive = fixture(t, "library", "service")
			}
			task := taskOf(t, broken(t, archive, c.bugs...), c.tests...)
			// A call that the module makes nowhere is too far-fetched for visible tests alone.
			task.Independent = name == "lost import"
			proposal, err := New(Options{}).Propose(t.Context(), task)
			if err != nil {
				t.Fatal(err, task.Log.(*timeline).kept)
			}
			if diff := diffOf(t, targettest.Tree(t, archive), proposal.Tree); diff != "" {
				t.Errorf("the repair differs from the original:\n%s", diff)
			}
			if report := proposal.Report; len(report.GetFiles()) != 1 || !strings.Contains(report.GetRootCause(), "loans/loans.go:") {
				t.Errorf("report: %v", report)
			}
		})
	}
}

// Nothing says whether a short parcel or a light one goes by letter post.
const ambiguous = `-- go.mod --
module example.com/post
-- post.go --
package post

func Letter(count, length, weight int) bool {
	return count < 10
}
-- post_test.go --
package post

import "testing"

func TestLetter(t *testing.T) {
	if !Letter(50, 5, 5) || Letter(50, 50, 50) || Letter(5, 50, 50) {
		t.Fatal()
	}
}
`

func TestRivalsAreLeadsUnlessProofsCanChoose(t *testing.T) {
	t.Parallel()
	task := taskOf(t, targettest.Tree(t, ambiguous), ".:TestLetter")
	leads := gaveUp(t, task, Options{}, "nothing can choose")
	if len(leads) < 2 || leads[0].GetLine() != 4 || !strings.Contains(leads[0].GetNote(), "length < 10") || !strings.Contains(leads[1].GetNote(), "weight < 10") {
		t.Fatalf("leads: %v", leads)
	}

	for cache, wantStarts := range map[*engineer.Cache]int{nil: 2, {}: 1} {
		log := &timeline{}
		task.Independent, task.Rejected, task.Cache, task.Log = true, nil, cache, log
		for _, want := range []string{"+\treturn length < 10", "+\treturn weight < 10"} {
			proposal, err := New(Options{}).Propose(t.Context(), task)
			if err != nil {
				t.Fatal(err)
			}
			diff := diffOf(t, task.Lab.Base, proposal.Tree)
			if !strings.Contains(diff, want) {
				t.Fatalf("want %q in:\n%s", want, diff)
			}
			task.Rejected = append(task.Rejected, engineer.Rejection{Diff: diff})
		}
		if starts := strings.Count(strings.Join(log.events, "\n"), "Measuring"); starts != wantStarts {
			t.Errorf("the search began %d times, want %d", starts, wantStarts)
		}
		if cache != nil && cache.Clear() != nil {
			t.Error("the cache was not cleared")
		}
	}
}

func TestGivesUpWhereOnlyTheTestKnowsTheValue(t *testing.T) {
	t.Parallel()
	task := taskOf(t, broken(t, fixture(t, "library"), "total += 10", "total += 73"), "loans:TestFine")
	leads := gaveUp(t, task, Options{Candidates: 200}, "None of")
	if len(leads) == 0 || !strings.Contains(leads[0].GetNote(), "fine") {
		t.Errorf("leads: %v", leads)
	}
}

func TestPrefersACheckToAnActionThatHoldsIt(t *testing.T) {
	t.Parallel()
	task := taskOf(t, targettest.Tree(t, `-- go.mod --
module example.com/inv
-- inv.go --
package inv

import "errors"

var ErrName = errors.New("empty name")

type Shelf struct{ items map[string]int }

func validName(name string) error {
	if name == "" {
		return ErrName
	}
	return nil
}

func (s *Shelf) Remove(name string) error {
	if err := validName(name); err != nil {
		return err
	}
	delete(s.items, name)
	return nil
}

func (s *Shelf) Add(name string, n int) error {
	s.items[name] += n
	return nil
}
-- inv_test.go --
package inv

import "testing"

func TestAdd(t *testing.T) {
	s := &Shelf{map[string]int{}}
	if s.Add("a", 2) != nil || s.items["a"] != 2 || s.Remove("a") != nil {
		t.Fatal()
	}
}

func TestAddEmpty(t *testing.T) {
	s := &Shelf{map[string]int{}}
	if s.Add("", 1) != ErrName || len(s.items) != 0 {
		t.Fatal("accepted")
	}
}
`), ".:TestAddEmpty")
	proposal, err := New(Options{}).Propose(t.Context(), task)
	if err != nil {
		t.Fatal(err, task.Log.(*timeline).kept)
	}
	if diff := diffOf(t, task.Lab.Base, proposal.Tree); !strings.Contains(diff, "+\tif err := validName(name); err != nil {") {
		t.Errorf("got:\n%s", diff)
	}
}

func TestNeverBreaksAnotherPackagesTest(t *testing.T) {
	t.Parallel()
	const archive = `-- go.mod --
module example.com/shop
-- rule/rule.go --
package rule

func Adult(age int) bool { return age > 18 }
-- rule/rule_test.go --
package rule

import "testing"

func TestAdult(t *testing.T) {
	if !Adult(18) || Adult(17) {
		t.Fatal()
	}
}
-- door/door_test.go --
package door

import (
	"testing"

	"example.com/shop/rule"
)

func TestDoor(t *testing.T) {
	if rule.Adult(18) {
		t.Fatal()
	}
}
`
	gaveUp(t, taskOf(t, targettest.Tree(t, archive), "rule:TestAdult"), Options{}, "None of")
}

func TestRepairsAHang(t *testing.T) {
	t.Parallel()
	archive := fixture(t, "library")
	task := taskOf(t, broken(t, archive, "day++", "day--"), "loans:TestFine/late")
	task.Reproduction.Reproducer = &pb.Reproducer{Hang: true}
	proposal, err := New(Options{Candidates: 20}).Propose(t.Context(), task)
	if err != nil {
		t.Fatal(err)
	}
	if diff := diffOf(t, targettest.Tree(t, archive), proposal.Tree); diff != "" {
		t.Error(diff)
	}
}

func TestDeclinesWhatItCannotSteerBy(t *testing.T) {
	t.Parallel()
	gaveUp(t, taskOf(t, targettest.Tree(t, ambiguous)), Options{}, "needs a failing Go test")

	subject, err := target.New(targettest.Tree(t, "-- pyproject.toml --\n-- test_a.py --\ndef test_a(): pass\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	gaveUp(t, &engineer.Task{Lab: &target.Lab{Target: subject}}, Options{}, "only Go")
}

func TestStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	task := taskOf(t, targettest.Tree(t, ambiguous), ".:TestLetter")
	task.Log = &timeline{onEvent: func(string) { cancel() }}
	if _, err := New(Options{}).Propose(ctx, task); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
