// Package engineertest holds what the engineers' tests share: a scripted model behind both real
// protocols, an incident log in memory, a small buggy module, and the outside programs.
package engineertest

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Log is an engineer.Log in memory.
type Log struct {
	mu      sync.Mutex
	events  []*pb.Event
	total   pb.Spend
	records strings.Builder
}

// Emit implements engineer.Log.
func (l *Log) Emit(event *pb.Event) {
	if _, err := proto.Marshal(event); err != nil || event.GetSummary() == "" || event.GetDetail() == nil {
		panic(fmt.Sprintf("the timeline cannot take %v: %v", event, err))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
}

// Spend implements engineer.Log.
func (l *Log) Spend(ctx context.Context, delta *pb.Spend) (*pb.Spend, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total.InputTokens += delta.GetInputTokens()
	l.total.OutputTokens += delta.GetOutputTokens()
	l.total.CachedInputTokens += delta.GetCachedInputTokens()
	l.total.Turns += delta.GetTurns()
	l.total.ToolCalls += delta.GetToolCalls()
	l.total.BlockedToolCalls += delta.GetBlockedToolCalls()
	l.total.CostMicros += delta.GetCostMicros()
	l.total.Milliseconds += delta.GetMilliseconds()
	l.total.CostUnknown = l.total.GetCostUnknown() || delta.GetCostUnknown()
	return proto.CloneOf(&l.total), nil
}

// Keep implements engineer.Log.
func (l *Log) Keep(_ context.Context, name string, content []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintf(&l.records, "-- %s --\n%s\n", name, content)
	return nil
}

// Total returns the spend so far.
func (l *Log) Total() *pb.Spend {
	total, _ := l.Spend(context.Background(), nil)
	return total
}

// Calls returns the tool calls on the timeline.
func (l *Log) Calls() []*pb.ToolCalled {
	l.mu.Lock()
	defer l.mu.Unlock()
	var calls []*pb.ToolCalled
	for _, event := range l.events {
		if call := event.GetToolCalled(); call != nil {
			calls = append(calls, call)
		}
	}
	return calls
}

// String returns every event and record.
func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Sprintln(l.events, l.records.String())
}
