package vary

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

var _ example.Writer = (*program)(nil)

const writingTime = 5 * time.Second

// step is a call that a test made, with all that is needed to make it again.
type step struct {
	*site
	wire.Detail
	changedState bool
}

// Write implements example.Writer.
func (p *program) Write(ctx context.Context, cases []example.Case) ([]example.File, error) {
	runs, err := p.Run(ctx, example.WritingBatch(cases, writingTime))
	if err != nil {
		return nil, err
	}
	files := make([]example.File, len(cases))
	for i, c := range cases {
		dir, _ := splitID(c.Trial.Test)
		found, first, second := runs[3*i].Calls, runs[3*i+1].Calls, runs[3*i+2].Calls
		if c.Call >= len(found) {
			continue
		}
		wanted := found[c.Call]
		at := slices.IndexFunc(first, func(call example.Call) bool {
			return call.Site == wanted.Site && call.Text == wanted.Text && (call.Result == wanted.Result || !repeats(first, call))
		})
		if at < 0 || at >= len(second) {
			continue
		}
		s := p.suites[dir]
		steps, again := s.steps(first[:at+1]), s.steps(second[at:at+1])
		if len(again) == 0 || len(steps) == 0 || steps[len(steps)-1].ID != wanted.Site {
			continue
		}
		last := &steps[len(steps)-1]
		last.Checks = slices.DeleteFunc(last.Checks, func(check wire.Check) bool { return !slices.Contains(again[0].Checks, check) })
		name := "TestExample_" + c.Name
		if source, ok := s.script(steps).file(name, c.Comment, false); ok {
			files[i] = example.File{Path: path.Join(dir, "example_"+c.Name+"_test.go"), Source: source, Test: dir + ":" + name}
			files[i].Opposite, _ = s.script(steps).file(name, c.Comment, true)
		}
	}
	return files, nil
}

func repeats(calls []example.Call, call example.Call) bool {
	count := 0
	for _, other := range calls {
		if other.Site == call.Site && other.Text == call.Text {
			count++
		}
	}
	return count > 1
}

// steps returns the calls that returned and that lie in the same function as the last.
func (s *suite) steps(calls []example.Call) (steps []step) {
	byID := map[string]*site{}
	for _, found := range s.sites {
		byID[found.ID] = found
	}
	last := byID[calls[len(calls)-1].Site]
	for _, call := range calls {
		next := step{site: byID[call.Site], changedState: len(call.State) > 0}
		if last != nil && next.site != nil && next.within == last.within && json.Unmarshal(call.Detail, &next.Detail) == nil {
			steps = append(steps, next)
		}
	}
	return steps
}
