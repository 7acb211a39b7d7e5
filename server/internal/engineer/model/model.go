// Package model is the engineer that is a language model in a small tool loop. The same model can
// write a reproducer or held-out tests, review a diff, or answer one question.
package model

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Config chooses a model and bounds it.
type Config struct {
	Client chat.Client
	// Name is the model's name, for the evidence.
	Name     string
	Price    *budget.Price
	Ceilings budget.Ceilings
	// MaxOutputTokens bounds one reply. The default is 8,192.
	MaxOutputTokens int64
	// ContextTokens is needed only for a server that cuts a long conversation without a word.
	ContextTokens int64
	// RequestTimeout bounds one request. The default is 10 minutes.
	RequestTimeout time.Duration
	// Backoff is the first wait before a request is sent again. The default is half a second.
	Backoff time.Duration
}

// Engineer fills every role that a model can.
type Engineer struct{ config Config }

var (
	_ engineer.Engineer         = (*Engineer)(nil)
	_ engineer.ReproducerAuthor = (*Engineer)(nil)
	_ engineer.HeldOutAuthor    = (*Engineer)(nil)
	_ engineer.Reviewer         = (*Engineer)(nil)
)

// New makes no request.
func New(config Config) *Engineer {
	config.MaxOutputTokens = cmp.Or(config.MaxOutputTokens, 8192)
	config.RequestTimeout = cmp.Or(config.RequestTimeout, 10*time.Minute)
	config.Backoff = cmp.Or(config.Backoff, 500*time.Millisecond)
	return &Engineer{config}
}

// Identity implements engineer.Engineer.
func (e *Engineer) Identity() *pb.Seat {
	return &pb.Seat{Engineer: "model", Model: e.config.Name, Isolation: "the model has no tools but the sandbox's"}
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

// WriteHeldOut implements engineer.HeldOutAuthor.
func (e *Engineer) WriteHeldOut(ctx context.Context, task *engineer.Task) (*tree.Tree, error) {
	blind := *task
	blind.Rejected = nil // This author sees no patch, on a retry either.
	work, err := e.work(ctx, &blind, prompt.HeldOut)
	return work.HeldOut, err
}

func (e *Engineer) work(ctx context.Context, task *engineer.Task, role prompt.Role) (tools.Work, error) {
	ctx, cancel, err := e.config.Ceilings.Begin(ctx, task.Log)
	if err != nil {
		return tools.Work{}, err
	}
	defer cancel()
	session := tools.Open(ctx, task, role, e.config.Ceilings)
	defer session.Close()

	talk := e.converse(task.Log, role, func(size int) string { return prompt.Task(task, size) })
	for _, tool := range tools.For(role) {
		talk.request.Tools = append(talk.request.Tools, chat.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	err = talk.loop(ctx, session)
	if session.Settle() {
		err = nil
	}
	if err := errors.Join(err, talk.keep(ctx)); err != nil {
		return tools.Work{}, err
	}
	return session.Wait()
}

// Review implements engineer.Reviewer.
func (e *Engineer) Review(ctx context.Context, task *engineer.Task, diff string) (string, error) {
	ctx, cancel, err := e.config.Ceilings.Begin(ctx, task.Log)
	if err != nil {
		return "", err
	}
	defer cancel()
	finding := *task
	finding.Rejected = nil
	talk := e.converse(task.Log, prompt.Review, func(size int) string {
		return prompt.Task(&finding, size/2) + prompt.Data("The patch", text.Clip(diff, size/2))
	})
	reply, err := talk.ask(ctx)
	if err == nil {
		talk.transcript = append(talk.transcript, reply.Turn)
	}
	if err := errors.Join(err, talk.keep(ctx)); err != nil {
		return "", err
	}
	return prose(reply)
}

// Complete asks one question that belongs to no incident, with no tools. It returns the answer and
// what it cost.
func (e *Engineer) Complete(ctx context.Context, system, question string) (string, *pb.Spend, error) {
	request := chat.Request{System: system, Task: question, MaxTokens: e.config.MaxOutputTokens}
	reply, err := e.send(ctx, request, func(string) {})
	if err != nil {
		return "", nil, err
	}
	spend := e.config.Price.Spend(reply.Usage)
	spend.Turns = 1
	answer, err := prose(reply)
	return answer, spend, err
}

func prose(reply *chat.Reply) (string, error) {
	answer := strings.TrimSpace(reply.Text)
	if answer == "" || reply.Stop == chat.Declined {
		return "", &engineer.GaveUp{Reason: "the model gave no answer"}
	}
	return text.Clip(answer, 16<<10), nil
}
