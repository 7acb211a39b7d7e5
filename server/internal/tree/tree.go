// Package tree owns immutable sets of files: how they are read, hashed, compared and patched.
// Contents are bytes throughout, and nothing here runs git.
package tree

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// The limits on a tree, which is held in memory but for its large files.
const (
	MaxFiles     = 250_000
	MaxFileBytes = 256 << 20
	MaxBytes     = 2 << 30
)

// Mode is a kind of file, as git tells them apart.
type Mode uint8

// The kinds of file.
const (
	Regular Mode = iota
	Executable
	// Symlink's Data is the text of the link.
	Symlink
)

// File is a file's content and kind. Data is shared between trees and must never be changed.
type File struct {
	Data []byte
	Mode Mode
	// spool takes the place of Data in a large file that has not been loaded.
	spool *spool
}

// SHA256 hashes the content. Tree.Hash remembers the answer.
func (f File) SHA256() string {
	if f.spool != nil {
		return f.spool.sha256
	}
	sum := sha256.Sum256(f.Data)
	return hex.EncodeToString(sum[:])
}

// entry is shared by every tree that derives from the first to hold it, and so is its hash.
type entry struct {
	File
	hash func() string
}

func newEntry(f File) *entry { return &entry{File: f, hash: sync.OnceValue(f.SHA256)} }

// Tree maps slash-separated relative paths to files. It is safe for concurrent use, and the
// methods that only read treat a nil Tree as an empty one.
type Tree struct {
	entries map[string]*entry
	paths   func() []string
	digest  func() string
}

func fromEntries(entries map[string]*entry) *Tree {
	t := &Tree{entries: entries}
	t.paths = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(entries)) })
	t.digest = sync.OnceValue(func() string {
		sum := sha256.New()
		for _, path := range t.paths() {
			fmt.Fprintf(sum, "%o %s %s\x00", entries[path].Mode.git(), entries[path].hash(), path)
		}
		return hex.EncodeToString(sum.Sum(nil))
	})
	return t
}

func (t *Tree) orEmpty() *Tree {
	if t == nil {
		return fromEntries(map[string]*entry{})
	}
	return t
}

// New checks the paths and the limits, and keeps the files' data without copying it.
func New(files map[string]File) (*Tree, error) { return (*Tree)(nil).With(files) }

// FromText is New for regular files, given by their content.
func FromText(contents map[string]string) (*Tree, error) {
	files := map[string]File{}
	for name, content := range contents {
		files[name] = File{Data: []byte(content)}
	}
	return New(files)
}

// Digest is the SHA-256 of "MODE SHA256 PATH\0" for each file in path order, with git's modes.
func (t *Tree) Digest() string { return t.orEmpty().digest() }

// Paths lists the files in byte order.
func (t *Tree) Paths() []string { return slices.Clone(t.orEmpty().paths()) }

// Len counts the files.
func (t *Tree) Len() int { return len(t.orEmpty().entries) }

// File follows no symbolic link.
func (t *Tree) File(path string) (File, bool) {
	if e, ok := t.orEmpty().entries[path]; ok {
		return e.loaded(), true
	}
	return File{}, false
}

// Has reports whether path is a file or a link.
func (t *Tree) Has(path string) bool {
	_, ok := t.orEmpty().entries[path]
	return ok
}

// Hash returns the SHA-256 of a file's content, or "" if there is no such file.
func (t *Tree) Hash(path string) string {
	if e, ok := t.orEmpty().entries[path]; ok {
		return e.hash()
	}
	return ""
}

// With returns the tree less the deleted paths, and with files added or replaced.
func (t *Tree) With(files map[string]File, deleted ...string) (*Tree, error) {
	entries := maps.Clone(t.orEmpty().entries)
	for _, path := range deleted {
		delete(entries, path)
	}
	for path, file := range files {
		if err := CheckPath(path); err != nil {
			return nil, err
		}
		entries[path] = newEntry(file)
	}
	return checked(entries)
}

// Overlay returns the tree with top's files laid over it.
func (t *Tree) Overlay(top *Tree) (*Tree, error) {
	entries := maps.Clone(t.orEmpty().entries)
	maps.Copy(entries, top.orEmpty().entries)
	return checked(entries)
}

// Filter returns the files whose paths keep accepts.
func (t *Tree) Filter(keep func(path string) bool) *Tree {
	entries := map[string]*entry{}
	for path, e := range t.orEmpty().entries {
		if keep(path) {
			entries[path] = e
		}
	}
	return fromEntries(entries)
}

// Sub returns the files under a folder, with paths relative to it.
func (t *Tree) Sub(dir string) *Tree {
	if dir == "." {
		return t
	}
	entries := map[string]*entry{}
	for _, path := range t.under(dir) {
		entries[path[len(dir)+1:]] = t.entries[path]
	}
	return fromEntries(entries)
}

// Under undoes Sub: it returns the files as they lie in a folder, which must be a plain path.
func (t *Tree) Under(dir string) *Tree {
	entries := map[string]*entry{}
	for path, e := range t.orEmpty().entries {
		entries[dir+"/"+path] = e
	}
	return fromEntries(entries)
}

// HasDir reports whether any file lies under a folder.
func (t *Tree) HasDir(dir string) bool { return len(t.under(dir)) > 0 }

func (t *Tree) under(dir string) []string {
	paths := t.orEmpty().paths()
	from, _ := slices.BinarySearch(paths, dir+"/")
	to, _ := slices.BinarySearch(paths, dir+string('/'+1))
	return paths[from:to]
}

// WithFiles lays a reproducer's files over base.
func WithFiles(base *Tree, files []*pb.File) (*Tree, error) {
	written := map[string]File{}
	var deleted []string
	for _, f := range files {
		if err := CheckPath(f.GetPath()); err != nil {
			return nil, err
		}
		switch {
		case f.GetDeleted():
			deleted = append(deleted, f.GetPath())
		case f.GetExecutable():
			written[f.GetPath()] = File{Data: f.GetContent(), Mode: Executable}
		default:
			written[f.GetPath()] = File{Data: f.GetContent()}
		}
	}
	return base.With(written, deleted...)
}

// AsFile writes a file as WithFiles reads it. A nil one is deleted.
func AsFile(path string, file *File) *pb.File {
	if file == nil {
		return &pb.File{Path: path, Deleted: true}
	}
	return &pb.File{Path: path, Content: file.Data, Executable: file.Mode == Executable}
}

func checked(entries map[string]*entry) (*Tree, error) {
	var budget Budget
	folders := map[string]bool{}
	for path, e := range entries {
		if err := budget.Add(path, e.size()); err != nil {
			return nil, err
		}
		for dir := parent(path); dir != "" && !folders[dir]; dir = parent(dir) {
			if _, isFile := entries[dir]; isFile {
				return nil, fmt.Errorf("%w: %q lies under %q, which is not a folder", ErrUnsafePath, path, dir)
			}
			folders[dir] = true
		}
	}
	return fromEntries(entries), nil
}

// Budget refuses a tree that passes the limits while it is still being read.
type Budget struct {
	files int
	bytes int64
}

// Add counts a file before it is read.
func (b *Budget) Add(path string, size int64) error {
	b.files++
	b.bytes += size
	switch {
	case size > MaxFileBytes:
		return fmt.Errorf("%q is larger than the limit of %d MiB for one file", path, MaxFileBytes>>20)
	case b.files > MaxFiles:
		return fmt.Errorf("the tree has more than the limit of %d files", MaxFiles)
	case b.bytes > MaxBytes:
		return fmt.Errorf("the tree is larger than the limit of %d GiB", MaxBytes>>30)
	}
	return nil
}
