package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Change is a working tree, and the commit that it is to be compared with.
type Change struct {
	Parent string
	// ParentName is how a person knows that commit: "HEAD", or the branch that was left there.
	ParentName string
	Head       *tree.Tree
}

// WorkingChange reads the working tree as `git add -A` would, and finds where its branch left base. An
// empty base is the default branch, and on that branch the parent is HEAD.
func (s Source) WorkingChange(ctx context.Context, base string) (*Change, error) {
	at, err := s.open(ctx, false)
	if err != nil {
		return nil, err
	}
	if at.repo == nil {
		return nil, fmt.Errorf("%s is not in a git repository, so there is no commit to compare it with: give the change with --patch and --test", at.dir)
	}
	var working Pinned
	if err := at.pinWorkingTree(ctx, &working); err != nil {
		return nil, err
	}
	if working.Commit == "" {
		return nil, errors.New("the repository has no commit to compare the working tree with: commit the project as it was before the fix")
	}
	change := &Change{Parent: working.Commit, ParentName: "HEAD"}
	branches := []string{base}
	if base == "" {
		branches = at.repo.defaultBranches(ctx)
	}
	if len(branches) > 0 {
		change.ParentName = branches[0]
		if change.Parent, err = at.repo.forkPoint(ctx, branches); err != nil {
			return nil, err
		}
	}
	hidden, err := at.hiddenAt(ctx, change.Parent)
	if err != nil {
		return nil, err
	}
	head, err := at.asCommitted(ctx, working.Tree)
	if err != nil {
		return nil, err
	}
	change.Head = without(head, hidden)
	return change, nil
}

// defaultBranches names the default branch here and on the usual remotes, since any may be behind the
// others. It names none if that branch is checked out, or is not known.
func (r *repository) defaultBranches(ctx context.Context) []string {
	remotes := []string{"upstream", "origin"}
	var names []string
	for _, remote := range remotes {
		if ref, err := r.git(ctx, "symbolic-ref", "--quiet", "refs/remotes/"+remote+"/HEAD"); err == nil {
			names = append(names, strings.TrimPrefix(strings.TrimSpace(ref), "refs/remotes/"+remote+"/"))
		}
	}
	current, _ := r.git(ctx, "symbolic-ref", "--quiet", "HEAD") // It fails if HEAD is detached.
	for _, name := range append(names, "main", "master", "trunk", "develop") {
		if strings.TrimSpace(current) == "refs/heads/"+name {
			return nil
		}
		found := slices.DeleteFunc([]string{name, remotes[0] + "/" + name, remotes[1] + "/" + name}, func(branch string) bool {
			_, err := r.commit(ctx, branch)
			return err != nil
		})
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// forkPoint returns the newest commit that HEAD shares with any of the branches.
func (r *repository) forkPoint(ctx context.Context, branches []string) (string, error) {
	args := []string{"merge-base", "HEAD"}
	for _, branch := range branches {
		id, err := r.commit(ctx, branch)
		if err != nil {
			return "", err
		}
		args = append(args, id)
	}
	id, err := r.git(ctx, args...)
	if saidNo(err) {
		return "", fmt.Errorf("HEAD has no commit in common with %s: name another branch with --base, or in a shallow clone run `git fetch --unshallow`", branches[0])
	}
	return strings.TrimSpace(id), err
}

// asCommitted undoes what a checkout does to files, which is no part of anyone's change: it converts
// line endings, loses modes on some file systems, and leaves out files if it is sparse.
func (at *location) asCommitted(ctx context.Context, working *tree.Tree) (*tree.Tree, error) {
	here := &repository{dir: at.dir}
	listing, err := here.git(ctx, "ls-files", "-z", "-t", "--eol", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	committed, err := at.repo.tree(ctx, "HEAD", at.prefix)
	if err != nil {
		return nil, err
	}
	converts, keepsModes := here.setting(ctx, "core.autocrlf", "false") != "false", here.setting(ctx, "core.fileMode", "true") == "true"
	restored := map[string]tree.File{}
	for _, record := range records(listing) {
		facts, name, _ := strings.Cut(record, "\t")
		file, present := working.File(name)
		old, known := committed.File(name)
		if !present && known && strings.HasPrefix(facts, "S ") {
			restored[name] = old
		}
		if !present || file.Mode == tree.Symlink {
			continue
		}
		if addsWithLineFeeds(facts, converts) {
			file.Data = bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n"))
			restored[name] = file
		}
		if !keepsModes && known && old.Mode != tree.Symlink && file.Mode != old.Mode {
			file.Mode = old.Mode
			restored[name] = file
		}
	}
	return working.With(restored)
}

// addsWithLineFeeds reads what `ls-files -t --eol` says of a file: "H i/lf    w/crlf  attr/text=auto".
func addsWithLineFeeds(facts string, converts bool) bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(facts, word) })
	}
	return has("w/crlf", "w/mixed") && !has("i/crlf", "i/mixed", "attr/-text") && (converts || has("attr/text"))
}

// setting gives yes, on and the like as "true".
func (r *repository) setting(ctx context.Context, key, usual string) string {
	value, _ := r.git(ctx, "config", "--type=bool-or-str", "--default="+usual, key) // Git itself has read the file by now.
	return strings.TrimSpace(value)
}
