// Package examples shows what a patch does. It varies the inputs of the tests that reach the change,
// runs each variation on the base and with the patch, and picks the few calls that tell a reviewer most.
//
// A difference is an example and not a verdict, since right patches change behaviour too. Only a
// new crash or hang, or the reproducer's own crash one step away, becomes a question.
package examples

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// Role names the sandboxes in which examples are looked for.
const Role = "examples"

// The defaults.
const (
	DefaultCount  = 10
	DefaultBudget = 10 * time.Second
	// memoryBytes is shared by the two sides, which run at once.
	memoryBytes = 500 << 20
)

// Settings say how far to look.
type Settings struct {
	// Count is the most examples to show.
	Count int
	// Budget bounds the time after both sides are built. The work is bounded by counts first, so that
	// the same inputs give the same examples, and a longer Budget than the default raises those counts.
	Budget time.Duration
	// Allowance is time that may be used beyond Budget, for the same counts, where tests are slow.
	Allowance time.Duration
	// CheckTests runs the tests that are written, and drops those that fail.
	CheckTests bool
}

// Request says what to look at.
type Request struct {
	Settings
	Lab *target.Lab
	// Before and After both hold the reproducer's files, and neither holds a held-out test.
	Before, After *tree.Tree
	// Tests holds the ids of the reproducer's tests.
	Tests []string
	// Instrument, if set, gives something else to vary than the project's tests.
	Instrument func(context.Context, *measure.Build, example.Subject) (example.Program, error)
}

// Result is what was found. Whatever went wrong is a gap in Search.
type Result struct {
	Examples  []*pb.Example
	Search    *pb.ExampleSearch
	Questions []*pb.Question
}

// Find looks for examples. A failure to look says nothing about a patch, so it returns no error.
func Find(ctx context.Context, request Request) *Result {
	started := time.Now()
	s := newSearch(request)
	defer s.pool.Close()
	result := &Result{Search: s.report}
	if err := s.run(ctx, result); err != nil {
		s.gap("", text.Line(err.Error(), 400))
	}
	s.report.Duration = durationpb.New(time.Since(started))
	return result
}

func (s *search) run(ctx context.Context, result *Result) (err error) {
	defer survive(&err)
	if err := s.open(ctx); err != nil {
		return err
	}
	s.started = time.Now()
	if err := s.explore(ctx); err != nil {
		return err
	}
	shown, err := s.confirmed(ctx)
	if err != nil {
		return err
	}
	s.report.Unreached = s.unreached()
	for _, seen := range shown {
		described := s.describe(seen)
		result.Examples = append(result.Examples, described)
		if seen.isQuestion() {
			result.Questions = append(result.Questions, s.question(described, seen))
		}
	}
	if err := s.writeTests(ctx, shown, result.Examples); err != nil {
		s.gap("", fmt.Sprint("the examples could not be written as tests: ", text.Line(err.Error(), 300)))
	}
	return nil
}

// survive keeps odd source, or records that the code under test has spoiled, from taking the server down.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the search itself failed: %v", cause)
	}
}

// until is the moment at which a share of the time is spent.
func (s *search) until(share float64) time.Time {
	budget := max(cmp.Or(s.Budget, DefaultBudget), s.Allowance)
	return s.started.Add(time.Duration(share * float64(budget)))
}

// leaving is the last moment that leaves time for some more batches. It keeps no more than half of the time for them.
func (s *search) leaving(batches float64) time.Time {
	return latest(s.until(0.5), s.until(1).Add(-time.Duration(batches*float64(s.leastBatch))))
}

func latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }

// scaled raises a count with the budget.
func (s *search) scaled(count int) int {
	return int(float64(count) * max(1, float64(s.Budget)/float64(DefaultBudget)))
}
