package forgetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
)

// subject is a forge with the stand-in that it calls.
type subject struct {
	forge.Forge
	host   *Host
	create forge.New
}

var checks = map[string]func(context.Context, subject) error{
	"knows its own remote":             knowsItsRemote,
	"tells private from public":        tellsVisibility,
	"opens one pull request":           opensOnce,
	"reads every comment":              readsComments,
	"edits a comment in place":         editsInPlace,
	"knows who may merge":              knowsMaintainers,
	"says whether to try again":        classifiesFailures,
	"sends no token where it can leak": guardsTheToken,
}

// Run checks a forge against the stand-in for its host.
func Run(t *testing.T, create forge.New, api API) {
	for name, err := range Failures(t, create, api) {
		t.Errorf("%s: %v", name, err)
	}
}

// Failures returns the checks that a forge fails, by name.
func Failures(t *testing.T, create forge.New, api API) map[string]error {
	failures := map[string]error{}
	for name, check := range checks {
		host := Start(t, api)
		f, err := create(host.Settings)
		if err == nil {
			err = check(t.Context(), subject{f, host, create})
		}
		if err != nil {
			failures[name] = err
		}
	}
	return failures
}

func expect(holds bool, got ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf("got %+v", got)
}

func knowsItsRemote(_ context.Context, s subject) error {
	r := s.Repository()
	return expect(r.Is("git@127.0.0.1:Shop/pay.git") && r.Is("https://127.0.0.1/shop/pay") && !r.Is("https://127.0.0.1/shop/mirror") &&
		!r.Is("https://git.example/shop/pay") && r.User != "" && r.Password == Token, r)
}

func tellsVisibility(ctx context.Context, s subject) error {
	before, err := s.Private(ctx)
	s.host.Change(func(state *State) { state.Private = true })
	after, laterErr := s.Private(ctx)
	return errors.Join(err, laterErr, expect(!before && after, before, after))
}

func opensOnce(ctx context.Context, s subject) error {
	first := forge.Proposal{Branch: "patchlane/1", Base: "trunk", Title: "Fix: a & b", Body: "one\ntwo"}
	second := forge.Proposal{Branch: "patchlane/2", Base: "trunk", Title: "Fix", Body: "three"}
	s.host.Change(func(state *State) { state.LoseAnswer = true })
	if _, err := s.Open(ctx, first); !errors.As(err, &retry.Later{}) {
		return fmt.Errorf("with its answer lost: %w", err)
	}
	found, err := s.Open(ctx, first)
	opened, laterErr := s.Open(ctx, second)
	all := s.host.State().Opened
	return errors.Join(err, laterErr,
		expect(strings.HasSuffix(found, "/1") && strings.HasSuffix(opened, "/2") && slices.Equal(all, []forge.Proposal{first, second}), found, opened, all))
}

func readsComments(ctx context.Context, s subject) error {
	s.host.Change(func(state *State) { state.Head = "c0ffee" })
	for i, user := range []forge.User{Author, Maintainer, Reader, Stranger} {
		s.host.Say(forge.Comment{Author: user, Body: user.Name + " says", Edited: i == 1})
	}
	err := s.Comment(ctx, Number, 0, "ours")
	pull, readErr := s.PullRequest(ctx, Number)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	return expect(pull.Author == Author && pull.Head == "c0ffee" && slices.Equal(pull.Comments, s.host.State().Comments), pull)
}

func editsInPlace(ctx context.Context, s subject) error {
	err := errors.Join(s.Comment(ctx, Number, 0, "first"), s.Comment(ctx, Number, 1, "second"))
	comments := s.host.State().Comments
	return errors.Join(err, expect(len(comments) == 1 && comments[0].Body == "second", comments))
}

func knowsMaintainers(ctx context.Context, s subject) (failures error) {
	for user, want := range map[forge.User]bool{Author: true, Maintainer: true, Reader: false, Stranger: false} {
		got, err := s.Maintains(ctx, user)
		failures = errors.Join(failures, err, expect(got == want, user, got))
	}
	return failures
}

func classifiesFailures(ctx context.Context, s subject) error {
	settings := s.host.Settings
	settings.Token = "expired"
	expired, err := s.create(settings)
	if err != nil {
		return err
	}
	_, refused := expired.Private(ctx)
	s.host.Change(func(state *State) { state.Busy = true })
	_, busy := s.Maintains(ctx, Maintainer)
	later, _ := errors.AsType[retry.Later](busy)
	return expect(errors.As(refused, &retry.Never{}) && strings.Contains(refused.Error(), "401") && later.Wait == time.Minute, refused, busy)
}

func guardsTheToken(_ context.Context, s subject) error {
	_, inTheClear := s.create(forge.Settings{Repository: Repository, APIURL: "http://git.example", Token: Token})
	_, elsewhere := s.create(forge.Settings{Repository: "../../user", APIURL: s.host.Settings.APIURL, Token: Token})
	return expect(inTheClear != nil && elsewhere != nil, inTheClear, elsewhere)
}
