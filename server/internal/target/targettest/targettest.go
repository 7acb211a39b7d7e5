// Package targettest makes trees and labs for tests, from txtar text and in real sandboxes.
package targettest

import (
	"bytes"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	_ "github.com/patchlane/patchlane/server/internal/language/all"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Tree returns an archive's files. One that starts with "#!" is executable.
func Tree(t testing.TB, archive string) *tree.Tree {
	t.Helper()
	files := map[string]tree.File{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		mode := tree.Regular
		if bytes.HasPrefix(file.Data, []byte("#!")) {
			mode = tree.Executable
		}
		files[file.Name] = tree.File{Data: file.Data, Mode: mode}
	}
	made, err := tree.New(files)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// Lab prepares an archive as a target.
func Lab(t testing.TB, archive string) *target.Lab {
	t.Helper()
	return LabOf(t, Tree(t, archive))
}

// LabOf prepares a tree as a target.
func LabOf(t testing.TB, base *tree.Tree) *target.Lab {
	t.Helper()
	subject, err := target.New(base, nil)
	if err != nil {
		t.Fatal(err)
	}
	lab, err := target.Prepare(t.Context(), bwraptest.Provider(t), subject, nil)
	if err != nil {
		t.Fatal(err)
	}
	return lab
}
