// Package gitlab is the forge for gitlab.com and self-managed GitLab.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
)

// projectPath matches shop/pay and shop/team/pay.
var projectPath = regexp.MustCompile(`^\w[\w.-]*(/[\w.-]+)+$`)

type lab struct {
	api        *gitlab.Client
	project    string
	repository forge.Repository
}

// New is a forge.New.
func New(settings forge.Settings) (forge.Forge, error) {
	if !projectPath.MatchString(settings.Repository) {
		return nil, errors.New("repository must be the project's path, such as GROUP/NAME")
	}
	address, err := forge.ParseAPIURL(cmp.Or(settings.APIURL, "https://gitlab.com/api/v4"))
	if err != nil {
		return nil, err
	}
	// The client's own retries would repeat a POST whose answer was lost.
	api, err := gitlab.NewClient(settings.Token, gitlab.WithHTTPClient(forge.HTTPClient()), gitlab.WithBaseURL(address.String()),
		gitlab.WithoutRetries(), gitlab.WithDetailedNotFoundErrors(), gitlab.WithUserAgent("Patchlane"))
	return &lab{api, settings.Repository, forge.Repository{
		Host: address.Hostname(), Path: settings.Repository, User: "oauth2", Password: settings.Token,
	}}, err
}

func (l *lab) Repository() forge.Repository { return l.repository }

// Private counts an internal project as public: anyone who can sign in reads it.
func (l *lab) Private(ctx context.Context) (bool, error) {
	project, _, err := l.api.Projects.GetProject(l.project, nil, gitlab.WithContext(ctx))
	if err != nil {
		return false, explain(err)
	}
	return project.Visibility == gitlab.PrivateVisibility, nil
}

func (l *lab) Open(ctx context.Context, p forge.Proposal) (string, error) {
	earlier, _, err := l.api.MergeRequests.ListProjectMergeRequests(l.project,
		&gitlab.ListProjectMergeRequestsOptions{SourceBranch: &p.Branch, State: new("all")}, gitlab.WithContext(ctx))
	if err != nil {
		return "", explain(err)
	}
	for _, request := range earlier {
		if request.SourceProjectID == request.TargetProjectID { // A fork can have a branch of the same name.
			return request.WebURL, nil
		}
	}
	opened, _, err := l.api.MergeRequests.CreateMergeRequest(l.project,
		&gitlab.CreateMergeRequestOptions{Title: &p.Title, SourceBranch: &p.Branch, TargetBranch: &p.Base, Description: &p.Body}, gitlab.WithContext(ctx))
	if err != nil {
		return "", explain(err)
	}
	return opened.WebURL, nil
}

func (l *lab) PullRequest(ctx context.Context, number int) (*forge.PullRequest, error) {
	request, _, err := l.api.MergeRequests.GetMergeRequest(l.project, int64(number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return nil, explain(err)
	}
	if request.Author == nil {
		return nil, errors.New("GitLab names no author of the merge request")
	}
	self, _, err := l.api.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil {
		return nil, explain(err)
	}
	options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlab.ListOptions{PerPage: 100}, Sort: new("asc")}
	notes, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Note, *gitlab.Response, error) {
		return l.api.Notes.ListMergeRequestNotes(l.project, int64(number), options, page, gitlab.WithContext(ctx))
	})
	found := &forge.PullRequest{Author: forge.User{ID: request.Author.ID, Name: request.Author.Username}, Head: request.SHA}
	for _, note := range notes {
		if !note.System {
			found.Comments = append(found.Comments, forge.Comment{
				ID: note.ID, Author: forge.User{ID: note.Author.ID, Name: note.Author.Username}, Body: note.Body,
				Ours: note.Author.ID == self.ID, Edited: edited(note),
			})
		}
	}
	return found, explain(err)
}

// edited allows for the moment that GitLab takes to store a new note, since its times have milliseconds.
func edited(note *gitlab.Note) bool {
	return note.CreatedAt == nil || note.UpdatedAt == nil || note.UpdatedAt.Sub(*note.CreatedAt) > time.Second
}

func (l *lab) Comment(ctx context.Context, number int, id int64, body string) (err error) {
	if id == 0 {
		_, _, err = l.api.Notes.CreateMergeRequestNote(l.project, int64(number), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	} else {
		_, _, err = l.api.Notes.UpdateMergeRequestNote(l.project, int64(number), id, &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	}
	return explain(err)
}

func (l *lab) Maintains(ctx context.Context, user forge.User) (bool, error) {
	member, _, err := l.api.ProjectMembers.GetInheritedProjectMember(l.project, user.ID, gitlab.WithContext(ctx))
	switch {
	case errors.Is(err, gitlab.ErrNotFound):
		return false, nil
	case err != nil:
		return false, explain(err)
	}
	return member.AccessLevel >= gitlab.MaintainerPermissions, nil
}

func explain(err error) error {
	if refusal, ok := errors.AsType[*gitlab.ErrorResponse](err); ok {
		return forge.Refusal("GitLab", refusal.Response, strings.TrimSuffix(strings.TrimPrefix(refusal.Message, "{message: "), "}"))
	}
	if err != nil {
		return fmt.Errorf("GitLab cannot be reached: %w", forge.WithoutURL(err))
	}
	return nil
}
