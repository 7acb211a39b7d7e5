// Package budget holds engineers to the ceilings of a whole incident. The totals live in the
// incident's log, so they last across attempts, retries and restarts.
package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
)

// Ceilings bound one incident. A zero field takes its default, so nothing is ever unbounded.
type Ceilings struct {
	// Tokens counts input, cached or not, and output. The default is 5,000,000.
	Tokens int64 `yaml:"tokens"`
	// Dollars applies to a model that has a Price. The default is 10.
	Dollars float64 `yaml:"dollars"`
	// Turns counts requests to a model. The default is 150.
	Turns int32 `yaml:"turns"`
	// ToolCalls defaults to 2,000.
	ToolCalls int32 `yaml:"tool_calls"`
	// Time defaults to 30 minutes.
	Time time.Duration `yaml:"time"`
}

// Validate refuses a ceiling that could not be meant.
func (c Ceilings) Validate() error {
	if c.Tokens < 0 || c.Turns < 0 || c.ToolCalls < 0 || c.Time < 0 || !isAmount(c.Dollars) {
		return errors.New("a ceiling must be a positive number")
	}
	return nil
}

func (c Ceilings) withDefaults() Ceilings {
	return Ceilings{
		Tokens:    cmp.Or(c.Tokens, 5_000_000),
		Dollars:   cmp.Or(c.Dollars, 10),
		Turns:     cmp.Or(c.Turns, 150),
		ToolCalls: cmp.Or(c.ToolCalls, 2000),
		Time:      cmp.Or(c.Time, 30*time.Minute),
	}
}

// AllowTurn returns a *engineer.GaveUp if, after total, a model may not be asked again.
func (c Ceilings) AllowTurn(total *pb.Spend) error {
	c = c.withDefaults()
	switch {
	case c.TokensLeft(total) <= 0:
		return reached(text.Count(c.Tokens, "token"))
	case float64(total.GetCostMicros()) >= c.Dollars*1e6:
		return reached(fmt.Sprintf("$%g", c.Dollars))
	case total.GetTurns() >= c.Turns:
		return reached(text.Count(c.Turns, "turn"))
	}
	return c.AllowToolCall(total)
}

// AllowToolCall returns a *engineer.GaveUp if, after total, no tool may be called.
func (c Ceilings) AllowToolCall(total *pb.Spend) error {
	if limit := c.withDefaults().ToolCalls; total.GetToolCalls() >= limit {
		return reached(text.Count(limit, "tool call"))
	}
	return nil
}

// TokensLeft returns how many tokens may still be used after total.
func (c Ceilings) TokensLeft(total *pb.Spend) int64 {
	return c.withDefaults().Tokens - total.GetInputTokens() - total.GetOutputTokens()
}

// Begin refuses to start a model on an incident that has spent a ceiling. Otherwise it returns a
// context that ends, with a *engineer.GaveUp as its cause, when the incident's time is up.
func (c Ceilings) Begin(ctx context.Context, log engineer.Log) (context.Context, context.CancelFunc, error) {
	total, err := log.Spend(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	if err := c.AllowTurn(total); err != nil {
		return nil, nil, err
	}
	limit := c.withDefaults().Time
	left := limit - time.Duration(total.GetMilliseconds())*time.Millisecond
	timeUp := reached(limit.String() + " of work")
	if left <= 0 {
		return nil, nil, timeUp
	}
	ctx, cancel := context.WithTimeoutCause(ctx, left, timeUp)
	return ctx, cancel, nil
}

// Cause returns why ctx ended in place of the error that its ending led to.
func Cause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func reached(ceiling string) error {
	return &engineer.GaveUp{Reason: "the incident reached its ceiling of " + ceiling}
}

func isAmount(n float64) bool { return n >= 0 && !math.IsInf(n, 0) }
