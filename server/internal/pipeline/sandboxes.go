package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

const (
	maxEventOutput   = 4 << 10
	maxEventArgument = 400
	maxEventArgs     = 40
)

// watchedProvider puts a run's sandboxes and their commands on its timeline, and knows which are left.
// Each command holds the run's slot, which matters while the stages do not.
type watchedProvider struct {
	sandbox.Provider
	journal *journal
	slot    *slot
	storm   *storm

	mu   sync.Mutex
	live map[string]*watchedSandbox
}

func (p *watchedProvider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := p.slot.hold(ctx); err != nil {
		return nil, err
	}
	defer p.slot.release()
	inner, err := p.Provider.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	info := inner.Info()
	box := &watchedSandbox{Sandbox: inner, provider: p, spec: spec}
	p.mu.Lock()
	p.live[info.ID] = box
	p.mu.Unlock()

	card := &pb.Sandbox{
		Id: info.ID, Role: spec.Role, Backend: info.Backend, Network: info.Network, Limits: info.Limits, CreateTime: timestamppb.Now(),
	}
	if len(spec.Snapshots) > 0 {
		card.Toolchain = spec.Snapshots[0].Toolchain
	}
	p.journal.add(func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
		c.SandboxCreated(card)
		return tx.SandboxCreated(ctx, c.Incident.GetId(), info.ID)
	})
	return box, nil
}

// destroyAll destroys whatever a stage left behind.
func (p *watchedProvider) destroyAll(ctx context.Context) error {
	p.mu.Lock()
	left := slices.Collect(maps.Values(p.live))
	p.mu.Unlock()
	var errs []error
	for _, box := range left {
		errs = append(errs, box.Destroy(ctx))
	}
	return errors.Join(errs...)
}

type watchedSandbox struct {
	sandbox.Sandbox
	provider *watchedProvider
	spec     sandbox.Spec
}

func (s *watchedSandbox) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	if err := s.provider.slot.hold(ctx); err != nil {
		return sandbox.Result{}, err
	}
	defer s.provider.slot.release()
	cmd.Yields = s.provider.storm.rages(time.Now())
	result, err := s.Sandbox.Exec(ctx, cmd)
	if err != nil {
		return result, err
	}
	ran := &pb.CommandRan{SandboxId: s.Info().ID, ExitCode: int32(result.ExitCode), Duration: durationpb.New(result.Duration)}
	for _, arg := range cmd.Args[:min(len(cmd.Args), maxEventArgs)] {
		ran.Command = append(ran.Command, text.Clip(arg, maxEventArgument))
	}
	switch {
	case s.spec.Secret:
		ran.Command, ran.Output = ran.GetCommand()[:min(len(cmd.Args), 1)], "(withheld)"
	case s.spec.Role == verify.ExamplesRole:
		// Its standard output is megabytes of records, which only the search can read.
		ran.Output = text.Clip(result.Stderr, maxEventOutput)
	default:
		ran.Output = text.Clip(result.Stdout, maxEventOutput) + text.Clip(result.Stderr, maxEventOutput)
	}
	event := &pb.Event{
		Time:    timestamppb.Now(),
		Summary: fmt.Sprintf("%s: %s (exit %d)", s.spec.Role, text.Line(strings.Join(ran.GetCommand(), " "), 120), result.ExitCode),
		Detail:  &pb.Event_CommandRan{CommandRan: ran},
	}
	s.provider.journal.add(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		c.CommandRan(ran.GetSandboxId())
		c.Emit(event)
		return nil
	})
	return result, nil
}

// Destroy records the removal under the run's epoch. If the run has lost that, the node's search for
// orphans records it instead.
func (s *watchedSandbox) Destroy(ctx context.Context) error {
	if err := s.Sandbox.Destroy(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	id, p := s.Info().ID, s.provider
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live[id] != nil {
		delete(p.live, id)
		p.journal.add(func(ctx context.Context, tx *store.Tx, c *incident.Change) error {
			c.SandboxDestroyed(id)
			return tx.SandboxGone(ctx, id)
		})
	}
	return nil
}
