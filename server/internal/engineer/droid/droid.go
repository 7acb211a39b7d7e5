// Package droid is the engineer that is Factory's Droid CLI, driven over stream-jsonrpc. Droid runs
// on the host to reach its model, with none of its own tools and nothing of the target.
package droid

import (
	"cmp"
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

// Config chooses the program and its model.
type Config struct {
	// Program defaults to "droid" on PATH.
	Program string
	// Endpoint with no URL names a model that Factory hosts, and its Key is then a Factory key.
	Endpoint        chat.Endpoint
	MaxOutputTokens int64
	// HelperTools are Droid's own tools that may stay enabled. The default is ToolSearch, which only
	// loads the definitions of other tools.
	HelperTools []string
	// Env holds KEY=VALUE pairs, such as a proxy's, for an environment that is otherwise empty.
	Env      []string
	Price    *budget.Price
	Ceilings budget.Ceilings
}

// Engineer is the droid engineer.
type Engineer struct{ config Config }

var (
	_ engineer.Engineer         = (*Engineer)(nil)
	_ engineer.ReproducerAuthor = (*Engineer)(nil)
)

// New starts nothing.
func New(config Config) *Engineer {
	config.Program = cmp.Or(config.Program, "droid")
	config.MaxOutputTokens = cmp.Or(config.MaxOutputTokens, 8192)
	if config.HelperTools == nil {
		config.HelperTools = []string{"ToolSearch"}
	}
	return &Engineer{config}
}

// Identity implements engineer.Engineer.
func (e *Engineer) Identity() *pb.Seat {
	return &pb.Seat{
		Engineer: "droid", Model: e.config.Endpoint.Model,
		Isolation: "Droid runs on the host with a private home, a cleared environment, an empty folder and no tools but the sandbox's",
	}
}

// Propose implements engineer.Engineer.
func (e *Engineer) Propose(ctx context.Context, task *engineer.Task) (*engineer.Proposal, error) {
	work, err := e.work(ctx, task, prompt.Patch)
	return work.Proposal, err
}

// WriteReproducer implements engineer.ReproducerAuthor.
func (e *Engineer) WriteReproducer(ctx context.Context, task *engineer.Task) (*pb.Reproducer, error) {
	work, err := e.work(ctx, task, prompt.Reproducer)
	return work.Reproducer, err
}

func (e *Engineer) work(ctx context.Context, task *engineer.Task, role prompt.Role) (tools.Work, error) {
	ctx, cancel, err := e.config.Ceilings.Begin(ctx, task.Log)
	if err != nil {
		return tools.Work{}, err
	}
	defer cancel()
	brief := prompt.System(role) + "\n\n" + prompt.Task(task, prompt.DefaultSize)
	if err := task.Log.Keep(ctx, "droid-"+string(role)+".txt", []byte(brief)); err != nil {
		return tools.Work{}, budget.Cause(ctx, err)
	}
	session := tools.Open(ctx, task, role, e.config.Ceilings)
	defer session.Close()
	server, err := serve(session, role)
	if err != nil {
		return tools.Work{}, err
	}
	defer server.Close()
	droid, err := start(ctx, e.config)
	if err != nil {
		return tools.Work{}, budget.Cause(ctx, err)
	}
	defer droid.stop()

	r := &run{config: e.config, droid: droid, session: session, role: role, log: task.Log, calls: map[string]toolUse{}}
	err = r.begin(ctx, server)
	if err == nil {
		err = r.finish(ctx, brief)
	}
	if err != nil && !session.Settle() && !session.Ended() {
		return tools.Work{}, budget.Cause(ctx, err)
	}
	return session.Wait()
}
