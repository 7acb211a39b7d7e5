package delivery

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func (local cache) commit(ctx context.Context, in *pb.Incident, changes []tree.Change) (string, error) {
	scratch, err := os.MkdirTemp(local.Dir, "index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	date := fmt.Sprintf("@%d +0000", in.GetDecision().GetTime().GetSeconds())
	local.Git = local.With("GIT_INDEX_FILE="+filepath.Join(scratch, "index"),
		"GIT_AUTHOR_NAME="+evidence.AuthorName, "GIT_AUTHOR_EMAIL="+evidence.AuthorEmail, "GIT_AUTHOR_DATE="+date,
		"GIT_COMMITTER_NAME="+evidence.AuthorName, "GIT_COMMITTER_EMAIL="+evidence.AuthorEmail, "GIT_COMMITTER_DATE="+date)
	base := in.GetBase().GetCommit()
	if _, err := local.git(ctx, nil, "read-tree", base); err != nil {
		return "", err
	}
	var removals, additions []byte
	for _, change := range changes {
		name := path.Join(in.GetBase().GetPrefix(), change.Path)
		if err := local.checkUnchanged(ctx, base, name, change.Old); err != nil {
			return "", err
		}
		if change.New == nil {
			removals = fmt.Appendf(removals, "0 %s\t%s\x00", strings.Repeat("0", len(base)), name)
			continue
		}
		blob, err := local.git(ctx, change.New.Data, "hash-object", "-w", "--no-filters", "--stdin")
		if err != nil {
			return "", err
		}
		additions = fmt.Appendf(additions, "%s %s\t%s\x00", evidence.GitMode(change.New.Mode), blob, name)
	}
	if _, err := local.git(ctx, append(removals, additions...), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	written, err := local.git(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	return local.git(ctx, []byte(evidence.CommitMessage(in)), "commit-tree", "--no-gpg-sign", "-p", base, written)
}

// checkUnchanged makes sure that the commit holds the bytes that were patched. A checkout that
// converts line endings, or a file inside a submodule, gives others.
func (local cache) checkUnchanged(ctx context.Context, commit, name string, verified *tree.File) error {
	entry, err := local.git(ctx, nil, "ls-tree", commit, "--", name)
	if err != nil {
		return err
	}
	same := !strings.Contains(entry, " blob ")
	if verified != nil {
		blob, err := local.git(ctx, verified.Data, "hash-object", "--no-filters", "--stdin")
		if err != nil {
			return err
		}
		same = strings.Contains(entry, " blob "+blob)
	}
	if !same {
		return retry.Neverf("%s differs between the commit %.12s and the tree that was verified: give the target a git_url or a ref, or apply the package by hand", name, commit)
	}
	return nil
}
