package target_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

const module = `-- go.mod --
module example.com/m

go 1.22
-- .gitignore --
*.log
-- patchlane.yaml --
build: ['echo package main >generated.go']
-- main.go --
package main

const n = 1

func main() {}
-- main_test.go --
package main

import "testing"

func TestN(t *testing.T) {
	if n != 2 {
		t.Fail()
	}
}
`

func open(t *testing.T, archive string) *target.Workspace {
	t.Helper()
	workspace, err := targettest.Lab(t, module).Open(t.Context(), "test", targettest.Tree(t, archive))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { workspace.Close() })
	return workspace
}

func TestAWorkspaceGivesBackEditsAndNoBuildOutput(t *testing.T) {
	t.Parallel()
	workspace := open(t, module)
	result, err := workspace.Exec(t.Context(), sandbox.Command{Args: []string{"sh", "-ec", `sed -i 's/n = 1/n = 2/' main.go; touch run.log new.txt; go build`}})
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%v %s", err, result.Stderr)
	}
	report, err := workspace.RunTests(t.Context(), nil)
	if err != nil || report.Tests[".:TestN"].Status != language.Passed {
		t.Fatalf("the edit was not tested: %v %+v", err, report)
	}
	files, err := workspace.Tree(t.Context())
	if want := []string{".gitignore", "go.mod", "main.go", "main_test.go", "new.txt", "patchlane.yaml"}; err != nil || !slices.Equal(files.Paths(), want) {
		t.Errorf("got %q, %v; want %q", files.Paths(), err, want)
	}
}

func TestSyncSwapsFilesAndFolders(t *testing.T) {
	t.Parallel()
	workspace := open(t, "-- a/b/c --\n-- -rf d --\n-- e --\n")
	want := targettest.Tree(t, "-- a --\n#!/bin/sh\n-- e/f --\n")
	if err := workspace.Sync(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	if got, err := workspace.Tree(t.Context()); err != nil || got.Digest() != want.Digest() {
		t.Errorf("got %q, %v; want %q", got.Paths(), err, want.Paths())
	}
}

func TestAnEvictedSnapshotIsPreparedAgain(t *testing.T) {
	t.Parallel()
	lab, err := targettest.Lab(t, module).With(t.Context(), sandbox.Recipe{
		Name: "evicted", Key: rand.Text(), Lineage: "evicted", Steps: []sandbox.Command{{Args: []string{"touch", "/snapshot/evicted/" + t.Name()}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	marks, _ := filepath.Glob(filepath.Join(bwraptest.CacheDir(), "*", "snapshots", "*", "data", t.Name()))
	for _, mark := range marks {
		err = errors.Join(err, os.RemoveAll(filepath.Dir(filepath.Dir(mark))))
	}
	if len(marks) == 0 || err != nil {
		t.Fatalf("evicting %q: %v", marks, err)
	}
	workspace, err := lab.Open(t.Context(), "test", lab.Base)
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	if result, err := workspace.Exec(t.Context(), sandbox.Command{Args: []string{"ls", "/snapshot/evicted/" + t.Name()}}); err != nil || result.ExitCode != 0 {
		t.Errorf("%v %s", err, result.Stderr)
	}
}

func TestWhatABuildOrATestRunEditsIsNoPartOfTheTree(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, `-- patchlane.yaml --
build: echo built >>version.txt; rm -f stale.txt
test: {command: sh test.sh, format: tap}
-- version.txt --
-- stale.txt --
-- seen.txt --
-- test.sh --
date | tee seen.txt >new.txt
echo 1..1
[ "$(cat version.txt)" = built ] && echo ok 1 - built once
`)
	workspace, err := lab.Open(t.Context(), "test", lab.Base)
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	for range 2 {
		if report, err := workspace.RunTests(t.Context(), nil); err != nil || report.Tests["built once"].Status != language.Passed {
			t.Fatalf("%v %+v", err, report)
		}
	}
	if got, err := workspace.Tree(t.Context()); err != nil || got.Digest() != lab.Base.Digest() {
		t.Errorf("the tree changed, and holds %q: %v", got.Paths(), err)
	}
}
