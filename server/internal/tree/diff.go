package tree

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

const contextLines = 3

// Diff returns the patch from before to after, as `git apply` takes it. It is always valid UTF-8:
// a change that is not becomes a binary patch. A renamed file is one deleted and one added.
func Diff(before, after *Tree) (*pb.Patch, error) {
	patch := &pb.Patch{}
	var diff strings.Builder
	for _, change := range Compare(before, after) {
		patch.Files = append(patch.Files, strings.ToValidUTF8(change.Path, "\uFFFD"))
		steps := []Change{change}
		if change.Old != nil && change.New != nil && (change.Old.Mode == Symlink) != (change.New.Mode == Symlink) {
			steps = []Change{{Path: change.Path, Old: change.Old}, {Path: change.Path, New: change.New}}
		}
		for _, step := range steps {
			file := describe(step)
			for _, fragment := range file.TextFragments {
				patch.AddedLines += int32(fragment.LinesAdded)
				patch.RemovedLines += int32(fragment.LinesDeleted)
			}
			diff.WriteString(file.String())
		}
		if diff.Len() > MaxPatchBytes {
			return nil, errPatchTooLarge
		}
	}
	patch.Diff = diff.String()
	patch.Sha256 = File{Data: []byte(patch.Diff)}.SHA256()
	return patch, nil
}

// Reroot rewrites a patch from Diff for a repository in which the tree is the folder dir. Wherever
// it is run, `git apply` reads such a patch's paths from the top of the repository.
func Reroot(diff, dir string) (string, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(diff))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, file := range files {
		rename(file, func(name string) string { return path.Join(dir, name) })
		out.WriteString(file.String())
	}
	return out.String(), nil
}

func describe(c Change) *gitdiff.File {
	file := &gitdiff.File{IsNew: c.Old == nil, IsDelete: c.New == nil}
	if c.Old != nil {
		file.OldName, file.OldMode = c.Path, c.Old.Mode.git()
	}
	if c.New != nil {
		file.NewName = c.Path
		if mode := c.New.Mode.git(); mode != file.OldMode {
			file.NewMode = mode
		}
	}
	if c.Old != nil && c.New != nil && bytes.Equal(c.Old.Data, c.New.Data) {
		return file
	}
	file.OldOIDPrefix, file.NewOIDPrefix = blobID(c.Old), blobID(c.New)
	if !c.binary() {
		old, now := splitLines(c.Old.data()), splitLines(c.New.data())
		edits := lineEdits(old, now)
		// Less context can keep a change readable when a line near it is in another encoding.
		for context := contextLines; context > 0; context-- {
			if file.TextFragments = fragments(old, now, edits, context); utf8.ValidString(file.String()) {
				file.OldOIDPrefix, file.NewOIDPrefix = file.OldOIDPrefix[:12], file.NewOIDPrefix[:12]
				return file
			}
		}
	}
	file.TextFragments, file.IsBinary = nil, true
	file.BinaryFragment, file.ReverseBinaryFragment = literal(c.New.data()), literal(c.Old.data())
	return file
}

func fragments(old, now []string, edits []lcs.Diff, context int) []*gitdiff.TextFragment {
	var all []*gitdiff.TextFragment
	for len(edits) > 0 {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*context {
			n++
		}
		from, to := max(edits[0].Start-context, 0), min(edits[n-1].End+context, len(old))
		f := &gitdiff.TextFragment{OldLines: int64(to - from)}
		add := func(op gitdiff.LineOp, lines []string) int64 {
			for _, line := range lines {
				f.Lines = append(f.Lines, gitdiff.Line{Op: op, Line: line})
			}
			return int64(len(lines))
		}
		at := from
		for _, e := range edits[:n] {
			add(gitdiff.OpContext, old[at:e.Start])
			f.LinesDeleted += add(gitdiff.OpDelete, old[e.Start:e.End])
			f.LinesAdded += add(gitdiff.OpAdd, now[e.ReplStart:e.ReplEnd])
			at = e.End
		}
		add(gitdiff.OpContext, old[at:to])
		f.NewLines = f.OldLines + f.LinesAdded - f.LinesDeleted
		// A side with no lines is numbered by the line before it.
		f.OldPosition = int64(from) + min(f.OldLines, 1)
		f.NewPosition = int64(from+edits[0].ReplStart-edits[0].Start) + min(f.NewLines, 1)
		all, edits = append(all, f), edits[n:]
	}
	return all
}

func literal(data []byte) *gitdiff.BinaryFragment {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(data) // A bytes.Buffer cannot fail.
	_ = w.Close()
	return &gitdiff.BinaryFragment{Method: gitdiff.BinaryPatchLiteral, Size: int64(len(data)), RawData: packed.Bytes()}
}

// blobID is git's name for a file's content, without which it applies no binary patch.
func blobID(f *File) string {
	if f == nil {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return f.gitHash(sha1.New())
}

func (f File) gitHash(sum hash.Hash) string {
	fmt.Fprintf(sum, "blob %d\x00", f.size())
	f.copyTo(sum)
	return hex.EncodeToString(sum.Sum(nil))
}

// IsGitBlob reports whether git's full object id, of either length, names this content.
func (f File) IsGitBlob(id string) bool {
	if len(id) == 2*sha256.Size {
		return id == f.gitHash(sha256.New())
	}
	return id == f.gitHash(sha1.New())
}
