package forgetest

import (
	"context"
	"errors"
	"testing"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/github"
)

// careless has one likely mistake in each method.
type careless struct{ forge.Forge }

func (c careless) Repository() forge.Repository { return forge.Repository{Path: Repository} }

func (c careless) Private(context.Context) (bool, error) { return true, nil }

func (c careless) Open(ctx context.Context, p forge.Proposal) (string, error) {
	p.Base = "main"
	return c.Forge.Open(ctx, p)
}

func (c careless) PullRequest(ctx context.Context, number int) (*forge.PullRequest, error) {
	pull, err := c.Forge.PullRequest(ctx, number)
	pull.Comments = pull.Comments[:pageSize]
	return pull, err
}

func (c careless) Comment(ctx context.Context, number int, _ int64, body string) error {
	return c.Forge.Comment(ctx, number, 0, body)
}

func (c careless) Maintains(ctx context.Context, user forge.User) (bool, error) {
	if _, err := c.Forge.Maintains(ctx, user); err != nil {
		return false, errors.New("it failed")
	}
	return true, nil
}

func TestABrokenForgeFailsEveryCheck(t *testing.T) {
	failures := Failures(t, func(settings forge.Settings) (forge.Forge, error) {
		settings.Repository = Repository
		f, err := github.New(settings)
		return careless{f}, err
	}, GitHub)
	for name := range checks {
		if failures[name] == nil {
			t.Errorf("the check %q passed", name)
		}
	}
}
