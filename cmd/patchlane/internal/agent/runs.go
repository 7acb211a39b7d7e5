package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// caller is a reporter, whom the server lets answer no question and tells nothing of held-out tests.
var caller = &pb.Caller{Name: "local:agent", Role: pb.Role_ROLE_REPORTER}

// runs keeps at most one run going, which may outlast the call that started it.
type runs struct {
	cmd    *cobra.Command
	config server.Config
	local  server.LocalOptions
	base   string

	mu      sync.Mutex
	current *run
}

// run judges one state of the working tree.
type run struct {
	subject string
	cancel  context.CancelFunc
	latest  atomic.Pointer[pb.Event]
	// done is closed once answer or err is set and the sandboxes are gone.
	done   chan struct{}
	answer string
	err    error
}

// join returns the run for the working tree as it is now, and ends any other.
func (r *runs) join(ctx context.Context, options server.ChangeOptions) (*run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	config, local := r.config, r.local
	options.Base, local.Change = r.base, &options
	if options.TestsOnly {
		config.Engineers = server.EngineersConfig{} // No model has anything to do.
	}
	s, err := cli.StartLocalWith(r.cmd, config, local)
	if err != nil {
		r.end()
		return nil, err
	}
	subject := fmt.Sprintf("%s %#v", s.Local.Change.Digest, options)
	if r.current != nil && r.current.subject == subject {
		s.Close()
		return r.current, nil
	}
	r.end()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	started := &run{subject: subject, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(started.done)
		defer s.Close()
		started.answer, started.err = started.judge(ctx, s, options.TestsOnly)
	}()
	r.current = started
	return started, nil
}

// stop ends a run unless a later one has replaced it. nil means whichever there is.
func (r *runs) stop(which *run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if which == nil || which == r.current {
		r.end()
	}
}

func (r *runs) end() {
	if r.current != nil {
		r.current.cancel()
		<-r.current.done
		r.current = nil
	}
}

func (r *run) judge(ctx context.Context, s *cli.Session, testsOnly bool) (string, error) {
	lasting := context.WithoutCancel(ctx)
	agent, err := s.ClientFor(lasting, caller)
	if err != nil {
		return "", err
	}
	defer agent.Close()
	request := &pb.TriggerIncidentRequest{Subject: &pb.TriggerIncidentRequest_Finding{Finding: change.Finding(s.Local)}}
	if testsOnly {
		request.Engineers = []string{cli.ExternalEngineer} // It only waits, so nothing starts on a fix.
	}
	response, err := agent.TriggerIncident(lasting, request)
	if err != nil {
		return "", cli.Explained{Call: err}
	}
	id := response.Incident.Id
	waiting, reproduced := context.WithCancel(ctx)
	defer reproduced()
	in, err := agent.Wait(waiting, id, 0, func(event *pb.Event) {
		if event.GetProgress() != nil || event.GetProofMeasured() != nil {
			r.latest.Store(event)
		}
		if testsOnly && event.GetStateChanged().GetTo() == pb.IncidentState_INCIDENT_STATE_PATCHING {
			reproduced()
		}
	})
	if waiting.Err() != nil {
		_ = cli.CancelAndWait(lasting, s, id) // Closing the session ends whatever this could not.
		in, err = agent.Incident(lasting, id)
	}
	switch {
	case ctx.Err() != nil:
		return "", errors.New("the run was cancelled, or replaced by a later call")
	case err != nil:
		return "", cli.Explained{Call: err}
	case testsOnly:
		return change.Reproduced(in), nil
	}
	return change.Of(in).ForAgent(s.Local.Change.Title), nil
}

func (r *run) activity() string {
	if event := r.latest.Load(); event != nil {
		return text.Line(event.Summary, 200)
	}
	return "running the changed tests"
}
