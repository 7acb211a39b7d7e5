package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Bytes of one tool's output: what an engineer gets, and what the timeline keeps.
const (
	outputLimit = 24 << 10
	eventLimit  = 4 << 10
)

// Work is what an engineer handed in. The field of its role is set.
type Work struct {
	Proposal   *engineer.Proposal
	Reproducer *pb.Reproducer
	HeldOut    *tree.Tree
}

// Result is a tool's answer.
type Result struct {
	Text   string
	Failed bool
	// Malformed calls named no tool of this session, or did not fit its schema.
	Malformed bool
	// ToolsChanged has an MCP client list the tools again.
	ToolsChanged bool
	// Final says how the incident ended.
	Final bool
}

// Session is one engineer's turn at one task. Calls run one at a time.
type Session struct {
	task     *engineer.Task
	role     prompt.Role
	tools    []Tool
	ceilings budget.Ceilings
	ctx      context.Context
	stop     context.CancelCauseFunc

	mu      sync.Mutex
	working workingCopy
	// work and failure end the session once the call that set them is on the timeline.
	work    *Work
	failure error
	// held is a patch whose examples have been shown. It stands unless another is handed in, and
	// waiting ends the session if no call follows.
	held    *Work
	waiting *time.Timer
}

var errEnded = errors.New("the work has ended")

// Open starts a session that lasts until work is handed in or ctx ends. It opens its sandbox only
// when a tool needs one. The caller must call Close.
func Open(ctx context.Context, task *engineer.Task, role prompt.Role, ceilings budget.Ceilings) *Session {
	s := &Session{task: task, role: role, tools: For(role), ceilings: ceilings}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.working = workingCopy{lab: task.Lab, role: sandboxRoles[role], files: task.Lab.Base}
	return s
}

var sandboxRoles = map[prompt.Role]string{
	prompt.Patch: "engineer", prompt.Reproducer: "reproducer-author", prompt.HeldOut: "held-out-author",
}

// Ended reports whether work was handed in, or no more can be.
func (s *Session) Ended() bool { return s.ctx.Err() != nil }

// Wait waits for the end, and returns the work or why there is none: a *engineer.GaveUp, a fault of
// the sandbox, or the cause that ended Open's context.
func (s *Session) Wait() (Work, error) {
	<-s.ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	if work := cmp.Or(s.work, s.held); work != nil {
		return *work, nil
	}
	return Work{}, context.Cause(s.ctx)
}

// Close stops any call that is running, and destroys the sandbox.
func (s *Session) Close() {
	s.stop(errEnded)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working.close()
}

// Call runs a tool, counts the call and puts it on the timeline.
func (s *Session) Call(ctx context.Context, name string, arguments []byte) Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Ended() {
		return Result{Text: errEnded.Error(), Failed: true}
	}
	if s.waiting != nil {
		s.waiting.Stop()
	}
	call, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	start := time.Now()
	index := slices.IndexFunc(s.tools, func(t Tool) bool { return t.Name == name })
	result := Result{Text: fmt.Sprintf("you have no tool named %q", text.Line(name, 100)), Failed: true, Malformed: true}
	if err := s.count(index < 0); err != nil {
		s.failure, result = err, Result{Text: err.Error(), Failed: true}
	} else if index >= 0 {
		result = s.run(call, s.tools[index], arguments)
	}
	s.record(name, arguments, result, index < 0, time.Since(start))
	switch {
	case s.failure != nil:
		s.stop(s.failure)
	case s.work != nil:
		s.stop(errEnded)
	}
	return result
}

// Blocked records a call that the agent's own program refused.
func (s *Session) Blocked(name string, arguments []byte, answer string) {
	s.countAndRecord(name, arguments, Result{Text: answer, Failed: true}, true)
}

// Answer records a call to a tool of the caller's own, and returns its result.
func (s *Session) Answer(name, answer string) Result {
	s.countAndRecord(name, nil, Result{Text: answer}, false)
	return Result{Text: answer}
}

func (s *Session) countAndRecord(name string, arguments []byte, result Result, blocked bool) {
	err := s.count(blocked)
	s.record(name, arguments, result, blocked, 0)
	if err != nil {
		s.stop(err)
	}
}

func (s *Session) count(blocked bool) error {
	delta := &pb.Spend{ToolCalls: 1}
	if blocked {
		delta.BlockedToolCalls = 1
	}
	total, err := s.task.Log.Spend(context.WithoutCancel(s.ctx), delta)
	if err != nil {
		return err
	}
	return s.ceilings.AllowToolCall(&pb.Spend{ToolCalls: total.GetToolCalls() - 1})
}

func (s *Session) run(ctx context.Context, tool Tool, arguments []byte) Result {
	arguments, err := tool.check(arguments)
	if err != nil {
		return Result{Text: text.Clip(err.Error(), eventLimit), Failed: true, Malformed: true}
	}
	output, err := tool.run(s, ctx, arguments)
	if errors.Is(err, errSandbox) && ctx.Err() == nil {
		s.failure = err
	}
	if err != nil {
		return Result{Text: text.Clip(err.Error(), outputLimit), Failed: true}
	}
	// The margin lets through a listing's own note of where it was cut.
	return Result{Text: text.Clip(output, outputLimit+512)}
}

func (s *Session) record(name string, arguments []byte, result Result, blocked bool, took time.Duration) {
	call := &pb.ToolCalled{Tool: text.Line(name, 100), Failed: result.Failed, Blocked: blocked, Duration: durationpb.New(took)}
	summary := call.GetTool()
	// Whoever reads the timeline may be the one who writes the patch.
	if s.role != prompt.HeldOut {
		call.Arguments, call.Result = text.Clip(arguments, eventLimit), text.Clip(result.Text, eventLimit)
		summary += " " + subject(arguments)
	}
	switch {
	case blocked:
		summary = "Blocked: " + summary
	case result.Failed:
		summary = "Failed: " + summary
	}
	s.task.Log.Emit(&pb.Event{Summary: text.Line(summary, 160), Detail: &pb.Event_ToolCalled{ToolCalled: call}})
}

// subject picks the argument that tells a person most about a call.
func subject(arguments []byte) string {
	var named struct {
		Command, Pattern, Path string
		Tests                  []string
	}
	_ = json.Unmarshal(arguments, &named) // A malformed call has no subject.
	return cmp.Or(named.Command, named.Pattern, named.Path, strings.Join(named.Tests, " "))
}

// Note puts an engineer's words on the timeline.
func Note(log engineer.Log, words string) {
	log.Emit(&pb.Event{Summary: text.Line(words, 200), Detail: &pb.Event_Note{Note: &pb.Note{Text: text.Clip(words, eventLimit)}}})
}
