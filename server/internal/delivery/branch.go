package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/source"
)

var defaultBranchLine = regexp.MustCompile(`(?m)^ref: refs/heads/(\S+)\tHEAD$`)

// Repository is where a target's approved fixes go.
type Repository struct {
	Remote string
	// Base is the branch that fixes are meant for. Without one it is Ref, if that is a branch, and
	// else the remote's default.
	Base, Ref string
	// Private is the operator's word that the remote is not public. AllowPublic says that it may be.
	Private, AllowPublic bool
	// Forge, if set, also gets a pull request.
	Forge forge.Forge
	// CacheDir keeps the remote's history from one delivery to the next.
	CacheDir string
}

// pushed says where a fix went. Webhooks carry it.
type pushed struct {
	Branch      string `json:"branch"`
	Commit      string `json:"commit"`
	Base        string `json:"base"`
	BaseMoved   bool   `json:"base_moved"`
	PullRequest string `json:"pull_request_url,omitempty"`
}

// Check refuses a remote that might be public without the operator having said so.
func (r *Repository) Check() error {
	host, _ := forge.SplitRemote(r.Remote)
	switch {
	case r.Remote == "" || strings.HasPrefix(r.Remote, "-"):
		return errors.New("remote must be a git URL or a folder")
	case host != "" && !r.Private && !r.AllowPublic && !r.isOnForge():
		return errors.New("a branch discloses its bug before the fix is deployed, and Patchlane cannot tell who can read this remote: set private or allow_public to true")
	}
	return nil
}

func (r *Repository) describe() string { return source.RedactURLs(r.Remote) }

func (r *Repository) isOnForge() bool { return r.Forge != nil && r.Forge.Repository().Is(r.Remote) }

// checkVisibility believes the forge over the operator, since a repository can be made public later.
func (r *Repository) checkVisibility(ctx context.Context) error {
	if r.AllowPublic || r.Forge == nil {
		return nil
	}
	private, err := r.Forge.Private(ctx)
	if err == nil && !private {
		return retry.Neverf("%s is public, and a branch there would disclose the bug before the fix is deployed: set deliver.allow_public to true if that is wanted", r.Forge.Repository().Path)
	}
	return err
}

func branchName(in *pb.Incident) string { return "patchlane/" + in.GetId() }

func movedNotice(in *pb.Incident, base string) string {
	return fmt.Sprintf("The branch %s has moved since the patch was verified. To verify it again there, run `patchlane retry %s --rebase`.", base, in.GetId())
}

// push makes one commit of the reproducer and the approved patch on the verified base, and pushes
// it as a new branch. The commit is the same on every attempt, so a repeat changes nothing.
func (r *Repository) push(ctx context.Context, c evidence.Contents) (receipt, error) {
	in := c.Incident
	changes, err := approvedChanges(c)
	if err != nil {
		return receipt{}, retry.Never{Cause: err}
	}
	if err := r.checkVisibility(ctx); err != nil {
		return receipt{}, err
	}
	local, err := r.openCache(ctx)
	if err != nil {
		return receipt{}, err
	}
	result := &pushed{Branch: branchName(in)}
	heads, err := r.fetchBase(ctx, local, result, in.GetBase().GetCommit())
	if err != nil {
		return receipt{}, err
	}
	if result.Commit, err = local.commit(ctx, in, changes); err != nil {
		return receipt{}, err
	}
	ref := "refs/heads/" + result.Branch
	if there := heads[result.Branch]; there == "" {
		// An empty lease means that the branch must not exist yet.
		_, err = local.git(ctx, nil, "push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--force-with-lease="+ref+":", "--", r.Remote, result.Commit+":"+ref)
	} else if there != result.Commit {
		err = retry.Neverf("the remote already has a branch %s with other content, which is left as it is", result.Branch)
	}
	if err != nil {
		return receipt{}, err
	}
	detail := fmt.Sprintf("pushed %.12s.", result.Commit)
	if result.BaseMoved {
		detail += " " + movedNotice(in, result.Base)
	}
	return receipt{detail, result}, nil
}

// fetchBase settles the branch that the fix is meant for, and returns the remote's branches.
func (r *Repository) fetchBase(ctx context.Context, local cache, result *pushed, verified string) (heads map[string]string, err error) {
	listing, err := local.git(ctx, nil, "ls-remote", "--symref", "--", r.Remote, "HEAD", "refs/heads/*")
	if err != nil {
		return nil, err
	}
	heads = map[string]string{}
	for line := range strings.Lines(listing) {
		if id, name, ok := strings.Cut(strings.TrimSpace(line), "\trefs/heads/"); ok && !strings.HasPrefix(id, "ref:") {
			heads[name] = id
		}
	}
	var defaultBranch string
	if found := defaultBranchLine.FindStringSubmatch(listing); found != nil {
		defaultBranch = found[1]
	}
	result.Base = cmp.Or(r.Base, defaultBranch)
	if ref := strings.TrimPrefix(r.Ref, "refs/heads/"); r.Base == "" && heads[ref] != "" {
		result.Base = ref
	}
	switch {
	case result.Branch == defaultBranch || result.Branch == result.Base:
		return nil, retry.Neverf("%s is the default or base branch, to which Patchlane never pushes", result.Branch)
	case heads[result.Base] == "":
		return nil, retry.Neverf("the remote has no branch %q: set deliver.base to the branch that fixes are meant for", result.Base)
	}
	ref := "refs/heads/" + result.Base
	if _, err := local.git(ctx, nil, "fetch", "--quiet", "--force", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", r.Remote, ref+":refs/base"); err != nil {
		return nil, err
	}
	// Otherwise the branch would also publish commits that nobody approved.
	_, err = local.git(ctx, nil, "merge-base", "--is-ancestor", verified, "refs/base")
	if _, exited := errors.AsType[*exec.ExitError](err); exited && ctx.Err() == nil {
		return nil, retry.Neverf("the verified commit %.12s is not on the remote's branch %s: push it there and run `patchlane redeliver`, or verify again with `patchlane retry --rebase`", verified, result.Base)
	}
	result.BaseMoved = heads[result.Base] != verified
	return heads, err
}
