// Package pipeline takes an incident from its trigger to a verdict, as a durable job that resumes
// from its last finished stage, and carries out what people decide about it.
package pipeline

import (
	"context"
	"database/sql"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/trace"

	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// Target is a repository that the operator configured.
type Target struct {
	Source source.Source
	// Engineers, if set, overrides the target's own patchlane.yaml.
	Engineers []string
}

// Options are a pipeline's parts.
type Options struct {
	Store     *store.Store
	Sandboxes sandbox.Provider
	Targets   map[string]Target
	// Memory may be nil.
	Memory *verify.Memory

	Engineers        map[string]engineer.Engineer
	DefaultEngineers []string
	// Examples is how many to show where neither the finding nor the target says.
	Examples int
	// HeldOutAuthor and Reviewer may be nil.
	HeldOutAuthor engineer.HeldOutAuthor
	Reviewer      engineer.Reviewer

	// Private gives this process a queue that no other works, and lets it work no other.
	Private bool
	// Workers is how many incidents this node runs at once. With none, it only serves the API.
	Workers int
	// MaxQueued is how many incidents may wait ahead of a new one before it is refused.
	MaxQueued int64
	// Address is where other nodes reach this one.
	Address string

	// QueueLogger is River's.
	Logger, QueueLogger *slog.Logger
	Tracer              trace.Tracer
}

// Pipeline runs incidents.
type Pipeline struct {
	Options
	jobs    *river.Client[*sql.Tx]
	queue   string
	slots   slots
	pinners map[string]*pinner
	queued  queueDepth
	fitness fitness
	storm   *storm
	// working holds the ids of the jobs that this node is running.
	working sync.Map
}

// New returns a pipeline that takes triggers at once, and works on them once Run is called.
func New(ctx context.Context, options Options) (*Pipeline, error) {
	p := &Pipeline{Options: options, queue: river.QueueDefault, slots: newSlots(options.Workers), pinners: map[string]*pinner{}, storm: newStorm()}
	p.fitness.lost = make(chan struct{}, 1)
	for name, target := range options.Targets {
		p.pinners[name] = newPinner(target.Source)
	}
	if options.Private {
		p.queue = privatePrefix + strings.ReplaceAll(options.Store.NodeID(), "-", "")
	}
	config := options.Store.QueueConfig("", options.QueueLogger)
	river.AddWorker(config.Workers, &worker{pipeline: p})
	if options.Workers > 0 {
		config.Queues = map[string]river.QueueConfig{
			p.queue:                  {MaxWorkers: options.Workers},
			p.queue + benchmarkQueue: {MaxWorkers: 64},
			p.queue + externalQueue:  {MaxWorkers: 200},
		}
	}
	var err error
	if p.jobs, err = river.NewClient(options.Store.Driver(), config); err != nil {
		return nil, err
	}
	return p, p.beat(ctx)
}

// Queue names the queue that this process works.
func (p *Pipeline) Queue() string { return p.queue }

// TargetNames lists the configured targets in order.
func (p *Pipeline) TargetNames() []string { return slices.Sorted(maps.Keys(p.Targets)) }

// CheckEngineers refuses a name that no engineer has here.
func (p *Pipeline) CheckEngineers(names []string) error {
	for _, name := range names {
		if p.Engineers[name] == nil && name != incident.Candidate {
			return refusal.Invalid("UNKNOWN_ENGINEER", "engineers: %q is unknown or not configured; the choices are %s "+
				"(one that uses a model needs PATCHLANE_MODEL_URL and PATCHLANE_MODEL where the server runs)",
				name, strings.Join(slices.Sorted(maps.Keys(p.Engineers)), ", "))
		}
	}
	return nil
}
