// Package search is the engineer that needs no model: a repair search for Go. It ranks statements
// by test coverage, tries general edits of them, and proposes one only when it stands out.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime/debug"
	"slices"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/language/golang"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Options bounds a search. The zero value is the default.
type Options struct {
	// Candidates is the most edits to try for each bug. By default it grows with the amount of
	// code that the failing test runs.
	Candidates int
	// Time bounds the whole search. It defaults to ten minutes.
	Time time.Duration
}

// New returns the search engineer.
func New(options Options) engineer.Engineer { return searcher{options} }

type searcher struct{ options Options }

func (searcher) Identity() *pb.Seat {
	return &pb.Seat{Engineer: "search", Isolation: "Reads the base as text; builds and runs its candidates only in a sandbox."}
}

var errOutOfTime = errors.New("the search ran out of time")

func (e searcher) Propose(ctx context.Context, task *engineer.Task) (proposal *engineer.Proposal, err error) {
	tests := task.Reproduction.GetTests()
	switch {
	case task.Lab.Config.Runner != golang.RunnerName:
		return nil, &engineer.GaveUp{Reason: "The search repairs only Go."}
	case len(tests) == 0:
		return nil, &engineer.GaveUp{Reason: "The search needs a failing Go test to steer by, and this reproducer is not one."}
	}
	limit := cmp.Or(e.options.Time, 10*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOutOfTime)
	defer cancel()

	cache := cmp.Or(task.Cache, &engineer.Cache{})
	s, resumed := cache.Work.(*search)
	if !resumed {
		s, err = &search{options: e.options}, cache.Clear()
	}
	if s.task, cache.Work = task, s; err == nil {
		proposal, err = s.run(ctx)
	}
	if err != nil || task.Cache == nil {
		if closeErr := cache.Clear(); closeErr != nil {
			return nil, closeErr
		}
	}
	if err != nil && errors.Is(context.Cause(ctx), errOutOfTime) {
		return nil, &engineer.GaveUp{Reason: fmt.Sprintf("The search ran out of time after %s and %d candidates.", limit, s.tried), Leads: s.leads}
	}
	return proposal, err
}

func moduleOf(files *tree.Tree, dir string) string {
	for dir != "." && !files.Has(path.Join(dir, "go.mod")) {
		dir = path.Dir(dir)
	}
	return dir
}

// search is the work on one base. After a rejection it goes on from where it stopped.
type search struct {
	task     *engineer.Task
	options  Options
	rig      *trial.Rig
	listings []program.Listing
	exports  map[string][]byte
	tried    int
	// latest is the round whose program the rig holds.
	latest *round
	// serial is set once the tests are seen to get in each other's way.
	serial bool
	// leads is what to hand on if no patch comes of it.
	leads []*pb.Lead
}

func (s *search) open(ctx context.Context) (err error) {
	if s.rig != nil {
		return nil
	}
	dir, _ := golang.SplitID(s.task.Reproduction.GetTests()[0])
	if s.rig, err = trial.Open(ctx, s.task.Lab, moduleOf(s.task.Lab.Base, dir)); err == nil {
		s.listings, err = s.rig.List(ctx)
	}
	return err
}

// Close destroys the search's sandbox.
func (s *search) Close() error {
	if s.rig == nil {
		return nil
	}
	return s.rig.Close()
}

// attempt is the base with a repair for each of the bugs found so far.
type attempt struct {
	files   *tree.Tree
	repairs []*survivor
	// regret is how much worse its repairs scored than the best ones.
	regret float64
}

const (
	mostBugs   = 4
	mostRounds = 10
)

// run repairs one bug a round. When a finished attempt has been rejected before, it goes back to
// the closest call among its rounds.
func (s *search) run(ctx context.Context) (_ *engineer.Proposal, err error) {
	defer asFault(&err)
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	reason := ""
	queue := []attempt{{files: s.task.Lab.Base}}
	for rounds := 0; len(queue) > 0; {
		slices.SortStableFunc(queue, func(a, b attempt) int { return cmp.Compare(a.regret, b.regret) })
		current := queue[0]
		queue = queue[1:]
		if n := len(current.repairs); n > 0 && current.repairs[n-1].complete {
			if reason, err = s.objection(ctx, current.files); err != nil {
				return nil, err
			} else if reason == "" {
				return s.proposal(current), nil
			}
			continue
		}
		if rounds++; rounds > mostRounds || len(current.repairs) == mostBugs {
			reason = cmp.Or(reason, "The failing tests need more separate edits than the search makes.")
			continue
		}
		choices, err := s.round(ctx, current)
		if gaveUp, ok := errors.AsType[*engineer.GaveUp](err); ok {
			reason = cmp.Or(reason, gaveUp.Reason)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, choice := range choices {
			files, err := applied(current.files, choice.edit)
			if err != nil {
				return nil, err
			}
			queue = append(queue, attempt{files, append(slices.Clone(current.repairs), choice), current.regret + choice.score - choices[0].score})
		}
	}
	return nil, &engineer.GaveUp{Reason: reason, Leads: s.leads}
}

// asFault keeps source that trips the type checker or a pattern from taking the server down.
func asFault(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the search failed on this module's source: %v\n%s", cause, debug.Stack())
	}
}

func applied(files *tree.Tree, edit *program.Edit) (*tree.Tree, error) {
	name := edit.Site.File.Path
	file, _ := files.File(name)
	data, err := edit.Apply()
	if err != nil {
		return nil, fmt.Errorf("editing %s: %w", name, err)
	}
	return files.With(map[string]tree.File{name: {Data: data, Mode: file.Mode}})
}

// objection says why a finished attempt is not to be proposed. So far it has run only as one
// branch of an instrumented program, so the reproducer is read once on the real thing.
func (s *search) objection(ctx context.Context, files *tree.Tree) (string, error) {
	patch, err := tree.Diff(s.task.Lab.Base, files)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(s.task.Rejected, func(r engineer.Rejection) bool { return r.Diff == patch.GetDiff() }) {
		return "Every edit that passes the visible tests has been rejected already.", nil
	}
	if crash := s.newCrash(ctx, files); crash != "" {
		return crash, nil
	}
	if s.task.Independent {
		return "", nil // The verifier reads it next, and a miss costs only another try.
	}
	reading, err := s.task.Read(ctx, files)
	if err != nil || reading == pb.Reading_READING_GREEN {
		return "", err
	}
	return "An edit passed its trial, but not the reproducer when built alone.", nil
}

func (s *search) progress(format string, args ...any) {
	s.task.Log.Emit(&pb.Event{Summary: fmt.Sprintf(format, args...), Detail: &pb.Event_Progress{Progress: &pb.Progress{Step: "search"}}})
}
