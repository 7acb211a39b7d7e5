// Package github is the forge for github.com and GitHub Enterprise Server.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
)

// actionsAccount writes the comments of a workflow's own token.
const actionsAccount = "github-actions[bot]"

var repositoryName = regexp.MustCompile(`^([A-Za-z0-9_-]+)/([A-Za-z0-9._-]+)$`)

type hub struct {
	api         *github.Client
	owner, name string
	repository  forge.Repository
}

// New is a forge.New.
func New(settings forge.Settings) (forge.Forge, error) {
	parts := repositoryName.FindStringSubmatch(settings.Repository)
	if parts == nil {
		return nil, errors.New("repository must be OWNER/NAME")
	}
	address, err := forge.ParseAPIURL(cmp.Or(settings.APIURL, "https://api.github.com"))
	if err != nil {
		return nil, err
	}
	api, err := github.NewClient(github.WithHTTPClient(forge.HTTPClient()), github.WithURLs(new(address.String()), nil),
		github.WithAuthToken(settings.Token), github.WithUserAgent("Patchlane"), github.WithDisableRateLimitCheck())
	return &hub{api, parts[1], parts[2], forge.Repository{
		Host: strings.TrimPrefix(address.Hostname(), "api."), Path: settings.Repository, User: "x-access-token", Password: settings.Token,
	}}, err
}

func (h *hub) Repository() forge.Repository { return h.repository }

func (h *hub) Private(ctx context.Context) (bool, error) {
	repository, _, err := h.api.Repositories.Get(ctx, h.owner, h.name)
	return repository.GetPrivate(), explain(err)
}

func (h *hub) Open(ctx context.Context, p forge.Proposal) (string, error) {
	earlier, _, err := h.api.PullRequests.List(ctx, h.owner, h.name, &github.PullRequestListOptions{Head: h.owner + ":" + p.Branch, State: "all"})
	if err != nil {
		return "", explain(err)
	}
	if len(earlier) > 0 {
		return earlier[0].GetHTMLURL(), nil
	}
	opened, _, err := h.api.PullRequests.Create(ctx, h.owner, h.name, github.CreatePullRequest{Title: &p.Title, Head: p.Branch, Base: p.Base, Body: &p.Body})
	return opened.GetHTMLURL(), explain(err)
}

func (h *hub) PullRequest(ctx context.Context, number int) (*forge.PullRequest, error) {
	pull, _, err := h.api.PullRequests.Get(ctx, h.owner, h.name, number)
	if err != nil {
		return nil, explain(err)
	}
	self, err := h.self(ctx)
	if err != nil {
		return nil, err
	}
	found := &forge.PullRequest{Author: userOf(pull.GetUser()), Head: pull.GetHead().GetSHA()}
	pages := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{PerPage: 100}}
	for comment, err := range h.api.Issues.ListCommentsIter(ctx, h.owner, h.name, number, pages) {
		if err != nil {
			return nil, explain(err)
		}
		found.Comments = append(found.Comments, forge.Comment{
			ID: comment.GetID(), Author: userOf(comment.GetUser()), Body: comment.GetBody(),
			Ours: comment.GetUser().GetLogin() == self, Edited: !comment.GetUpdatedAt().Equal(comment.GetCreatedAt()),
		})
	}
	return found, nil
}

// self names the token's account. A workflow's token may not ask.
func (h *hub) self(ctx context.Context) (string, error) {
	user, _, err := h.api.Users.Get(ctx, "")
	if answered(err, http.StatusForbidden) {
		return actionsAccount, nil
	}
	return user.GetLogin(), explain(err)
}

func (h *hub) Comment(ctx context.Context, number int, id int64, body string) (err error) {
	if id == 0 {
		_, _, err = h.api.Issues.CreateComment(ctx, h.owner, h.name, number, github.IssueCommentRequest{Body: body})
	} else {
		_, _, err = h.api.Issues.UpdateComment(ctx, h.owner, h.name, id, github.IssueCommentRequest{Body: body})
	}
	return explain(err)
}

func (h *hub) Maintains(ctx context.Context, user forge.User) (bool, error) {
	level, _, err := h.api.Repositories.GetPermissionLevel(ctx, h.owner, h.name, user.Name)
	if answered(err, http.StatusNotFound) {
		return false, nil
	}
	// The role "maintain" is given as "write".
	return level.GetPermission() == "admin" || level.GetPermission() == "write", explain(err)
}

func userOf(user *github.User) forge.User { return forge.User{ID: user.GetID(), Name: user.GetLogin()} }

func answered(err error, status int) bool {
	refusal, ok := errors.AsType[*github.ErrorResponse](err)
	return ok && refusal.Response.StatusCode == status
}

func explain(err error) error {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		message := refusal.Message
		for _, cause := range refusal.Errors {
			message += ": " + cmp.Or(cause.Message, cause.Field+" is "+cause.Code)
		}
		return forge.Refusal("GitHub", refusal.Response, message)
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return forge.Refusal("GitHub", limit.Response, "the rate limit is used up")
	}
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return forge.Refusal("GitHub", limit.Response, "the secondary rate limit is used up")
	}
	if moved, ok := errors.AsType[*github.RedirectionError](err); ok {
		return forge.Refusal("GitHub", moved.Response, "the repository has moved: give its new name")
	}
	if err != nil {
		return fmt.Errorf("GitHub cannot be reached: %w", forge.WithoutURL(err))
	}
	return nil
}
