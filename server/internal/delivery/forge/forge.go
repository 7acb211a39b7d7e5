// Package forge is what Patchlane needs of a host of repositories. A pull request here is also what
// GitLab calls a merge request.
package forge

import "context"

// Forge is one repository on a host. An error that another attempt cannot mend is a retry.Never.
type Forge interface {
	Repository() Repository
	// Private reports whether only those who were let in can read the repository.
	Private(ctx context.Context) (bool, error)
	// Open returns the URL of a branch's pull request. It opens one unless there has ever been one,
	// since an earlier attempt may have succeeded unseen.
	Open(ctx context.Context, proposal Proposal) (url string, err error)
	// PullRequest reads a pull request with all its comments, oldest first.
	PullRequest(ctx context.Context, number int) (*PullRequest, error)
	// Comment replaces the comment with that id, or adds one if id is 0.
	Comment(ctx context.Context, number int, id int64, body string) error
	// Maintains reports whether a user's role lets them merge.
	Maintains(ctx context.Context, user User) (bool, error)
}

// New checks a forge's settings, and calls nobody.
type New func(Settings) (Forge, error)

// Settings name a repository and how to reach it.
type Settings struct {
	// Repository is its path on the host: "owner/name".
	Repository string
	// APIURL is empty for the maker's own service.
	APIURL string
	Token  string
}

// Proposal is a pull request to open.
type Proposal struct{ Branch, Base, Title, Body string }

// PullRequest is a pull request as it is now.
type PullRequest struct {
	Author User
	// Head is its newest commit.
	Head     string
	Comments []Comment
}

// User is an account on the host.
type User struct {
	ID   int64
	Name string
}

// Comment is what an account wrote under a pull request.
type Comment struct {
	ID     int64
	Author User
	Body   string
	// Ours says that the token's own account wrote it.
	Ours bool
	// Edited says that the body may no longer be its author's, since others can edit it too.
	Edited bool
}
