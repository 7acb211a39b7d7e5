package target_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

const tapProject = "-- patchlane.yaml --\ntest: {command: sh test.sh, format: tap}\n"

func openOn(t *testing.T, lab *target.Lab, archive string) *target.Workspace {
	t.Helper()
	workspace, err := lab.Open(t.Context(), "test", targettest.Tree(t, archive))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { workspace.Close() })
	return workspace
}

// printed runs a script, and returns its words.
func printed(t *testing.T, workspace *target.Workspace, script string) string {
	t.Helper()
	result, err := workspace.Exec(t.Context(), sandbox.Command{Args: []string{"sh", "-ec", script}})
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%s: %v %s", script, err, result.Stderr)
	}
	return strings.Join(strings.Fields(string(result.Stdout)), " ")
}

func TestAWorkspaceIsACleanCheckoutOfItsTreeAlone(t *testing.T) {
	t.Parallel()
	const common = tapProject + "-- .gitattributes --\n*.bat eol=crlf\nd export-ignore\n-- .gitignore --\nd\n-- d/run --\n#!/bin/sh\n-- x.bat --\na\n"
	const patched = common + "-- a --\ntwo\n-- b/c --\n"
	workspace := openOn(t, targettest.Lab(t, common+"-- a --\none\n-- b --\n-- gone --\n"), patched)
	for script, want := range map[string]string{
		"cd d; git rev-parse --show-toplevel --abbrev-ref HEAD":                               "/work main",
		"git ls-files; git status --porcelain":                                                ".gitattributes .gitignore a b/c d/run patchlane.yaml x.bat",
		"git rev-list --count --all; git show HEAD:a; git fsck >&2":                           "1 two",
		"git describe --always --dirty | wc -c":                                               "8",
		"d/run; od -An -c x.bat; echo $USER; id -un":                                          `a \r \n sandbox sandbox`,
		"cd /tmp; git init -q r; cd r; git commit -q --allow-empty -m a; git log --format=%s": "a",
		"TZ=Asia/Tokyo date -d @0 +%H":                                                        "09",
	} {
		if got := printed(t, workspace, script); got != want {
			t.Errorf("%s gave %q, want %q", script, got, want)
		}
	}
	if got, err := workspace.Tree(t.Context()); err != nil || got.Digest() != targettest.Tree(t, patched).Digest() {
		t.Errorf("the tree came back changed, with %q: %v", got.Paths(), err)
	}
}
