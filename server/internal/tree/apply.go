package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Apply applies a patch from `git diff`, `git format-patch` or `diff -u`. As with `git apply`, a
// hunk may lie at another line than it says, but every line of it must match: there is no fuzz, and
// a patch is never turned round. An empty patch is an error.
func Apply(base *Tree, diff []byte) (*Tree, error) {
	patched, err := applyPatch(base, diff, false)
	if err != nil {
		if _, undoErr := applyPatch(base, diff, true); undoErr == nil {
			return nil, fmt.Errorf("%w; the patch is already applied, or is the wrong way round", err)
		}
	}
	return patched, err
}

// Revert undoes a patch, as exactly as Apply applies it.
func Revert(patched *Tree, diff []byte) (*Tree, error) { return applyPatch(patched, diff, true) }

func applyPatch(t *Tree, diff []byte, backwards bool) (*Tree, error) {
	commits, err := parsePatch(diff)
	if err != nil {
		return nil, err
	}
	if backwards {
		slices.Reverse(commits)
	}
	p := &patcher{}
	for _, c := range commits {
		if backwards {
			reverse(c.files)
		}
		if err := c.locate(t); err != nil {
			return nil, err
		}
		if t, err = p.applyCommit(t, c); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func reverse(files []*gitdiff.File) {
	slices.Reverse(files)
	for _, f := range files {
		f.OldName, f.NewName = f.NewName, f.OldName
		f.IsNew, f.IsDelete = f.IsDelete, f.IsNew
		f.OldMode, f.NewMode = f.NewMode, f.OldMode
		f.OldOIDPrefix, f.NewOIDPrefix = f.NewOIDPrefix, f.OldOIDPrefix
		f.BinaryFragment, f.ReverseBinaryFragment = f.ReverseBinaryFragment, f.BinaryFragment
		if f.OldMode == 0 && !f.IsNew { // The mode on an index line is not a change.
			f.NewMode = 0
		}
		if f.IsCopy { // Undoing a copy removes it, and leaves its source.
			f.IsDelete, f.NewName = true, ""
		}
		for _, fragment := range f.TextFragments {
			fragment.OldPosition, fragment.OldLines = fragment.NewPosition, fragment.NewLines
			for i, line := range fragment.Lines {
				fragment.Lines[i].Op = [...]gitdiff.LineOp{
					gitdiff.OpContext: gitdiff.OpContext, gitdiff.OpAdd: gitdiff.OpDelete, gitdiff.OpDelete: gitdiff.OpAdd,
				}[line.Op]
			}
		}
	}
}

// patcher counts the work that one patch file causes.
type patcher struct {
	budget      Budget
	comparisons int
}

func (p *patcher) applyCommit(base *Tree, c commit) (*Tree, error) {
	// Within a commit, order does not matter to a rename or a copy: it reads the base, and may take
	// the place of a file that another one moves away.
	var leaving []string
	for _, f := range c.files {
		if f.IsDelete || f.IsRename {
			leaving = append(leaving, f.OldName)
		}
	}
	slices.Sort(leaving)
	written := map[string]File{}
	for _, f := range c.files {
		name := cmp.Or(f.NewName, f.OldName)
		old, found := written[f.OldName]
		if !found || f.IsRename || f.IsCopy {
			old, found = base.File(f.OldName)
		} else if f.IsDelete {
			delete(written, f.OldName)
		}
		if !found && base.Has(strings.TrimRight(f.OldName, " ")) {
			return nil, errors.New("the patch's lines end in added spaces, as when it is copied from a terminal: save it to a file with `>`")
		}
		if !found && !f.IsNew {
			return nil, fmt.Errorf("the patch changes %q, which is not in the tree", f.OldName)
		}
		if !f.IsDelete && f.NewName != f.OldName {
			_, taken := written[name]
			if _, leaves := slices.BinarySearch(leaving, name); taken || base.Has(name) && !leaves {
				return nil, fmt.Errorf("the patch adds %s, which already exists", name)
			}
		}
		now, err := p.applyFile(f, old, c.crlf)
		if err != nil {
			return nil, fmt.Errorf("the patch does not apply to %s: %w", name, err)
		}
		if err := p.budget.Add(name, int64(len(now.Data))); err != nil {
			return nil, err
		}
		if !f.IsDelete {
			written[name] = now
		}
	}
	return base.With(written, leaving...)
}

func (p *patcher) applyFile(f *gitdiff.File, old File, crlf bool) (now File, err error) {
	now = old
	if stated := cmp.Or(f.NewMode, f.OldMode); stated != 0 {
		mode, ok := GitMode(stated)
		if !ok {
			return now, errors.New("it is a submodule; give a patch of the files in it (`git diff --submodule=diff`)")
		}
		if !f.IsNew && (mode == Symlink) != (old.Mode == Symlink) {
			return now, errors.New("one of the two is a symbolic link, and the other is not")
		}
		if f.NewMode != 0 {
			now.Mode = mode
		}
	}
	switch {
	case f.IsBinary:
		now.Data, err = applyBinary(f, old)
	case len(f.TextFragments) > 0:
		now.Data, err = p.applyText(f, old, crlf && bytes.Contains(old.Data, []byte("\r\n")))
	}
	if err == nil && f.IsDelete && !f.IsCopy && len(now.Data) > 0 {
		err = errors.New("the file holds more than the patch deletes")
	}
	return now, err
}

func applyBinary(f *gitdiff.File, old File) ([]byte, error) {
	if f.BinaryFragment == nil {
		return nil, errors.New("the binary content is missing; make the patch with `git diff --binary`")
	}
	if !f.IsNew && !old.IsGitBlob(f.OldOIDPrefix) {
		return nil, errors.New("the binary patch was made from other content")
	}
	var out bytes.Buffer
	err := gitdiff.Apply(&out, bytes.NewReader(old.Data), f, gitdiff.WithMaxBinaryFragmentBytes(MaxFileBytes))
	return out.Bytes(), err
}
