package evidence

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// awkward is a change to files with every kind of name, mode and content that tools mishandle.
func awkward(t *testing.T) Contents {
	c := clampIncident(t, "limit")
	base := must(c.Base.With(map[string]tree.File{
		".gitattributes": {Data: []byte("*.bat -text\n")}, "run.bat": {Data: []byte("one\r\ntwo\r\n")},
		"café menu\\.txt": {Data: []byte("old \n")}, "gone.bin": {Data: []byte{0, 1, 2}},
		"tool": {Data: []byte("#!/bin/sh\n"), Mode: tree.Executable}, "link": {Data: []byte("tool"), Mode: tree.Symlink},
	}))
	return approved(base, c.Reproducer(), func(frozen *tree.Tree) *tree.Tree {
		patched := edited(edited(frozen, "run.bat", "two", "three"), "café menu\\.txt", "old", "new")
		return must(patched.With(map[string]tree.File{"new/file.bin": {Data: []byte{0, 255}}, "tool": {Data: []byte("#!/bin/sh\n")}}, "gone.bin"))
	})
}

func TestApplyAndRollbackAreExact(t *testing.T) {
	t.Parallel()
	c := awkward(t)
	dir := unpackBundle(t, c)
	// The tree is a folder of a larger repository, whose settings would convert line endings.
	wantShell(t, dir, "git init -q && git config core.autocrlf true", 0, "")
	wantShell(t, dir, "evidence/rollback.sh tree", 2, "REFUSED")
	wantShell(t, dir, "evidence/apply.sh tree", 0, "Applied")
	if digestOf(dir, "tree") != c.Incident.Verification.Hashes.After {
		t.Error("the applied tree is not the verified one")
	}
	wantShell(t, dir, "cd tree && ../evidence/apply.sh", 0, "already")
	wantShell(t, dir, "sh evidence/rollback.sh tree", 0, "Rolled back")
	if digestOf(dir, "tree") != c.Base.Digest() {
		t.Error("the tree is not the base again")
	}
}

func TestScriptsRefuseADriftedTree(t *testing.T) {
	t.Parallel()
	c := awkward(t)
	for drift, want := range map[string]string{
		"echo >>go.mod": "go.mod: FAILED", "rm go.mod": "go.mod: missing", "touch extra.go": "extra.go: added",
		"chmod -x tool": "tool: another mode", "ln -sf go.mod link": "link: another link", "echo >>caf*": "changed",
	} {
		dir := unpackBundle(t, c)
		wantShell(t, filepath.Join(dir, "tree"), drift, 0, "")
		before := digestOf(dir, "tree")
		wantShell(t, dir, "evidence/apply.sh tree", 2, want)
		if digestOf(dir, "tree") != before {
			t.Errorf("%s: a refusal changed the tree", drift)
		}
	}
	dir := unpackBundle(t, c)
	wantShell(t, dir, "touch tree/.env && evidence/apply.sh tree", 0, "Applied")
	wantShell(t, dir, "touch tree/extra.go && evidence/verify.sh tree", 2, "drifted")
	wantShell(t, dir, "echo >>evidence/patch.diff && evidence/verify.sh", 2, "do not match their hashes")

	c.Incident.Verification.Verdict = pb.Verdict_VERDICT_REJECTED
	wantShell(t, unpackBundle(t, c), "evidence/apply.sh tree", 1, "not verified")
}

func TestVerifyScript(t *testing.T) {
	t.Parallel()
	fix := func(path string) func(*tree.Tree) *tree.Tree {
		return func(frozen *tree.Tree) *tree.Tree { return edited(frozen, path, "41", "42") }
	}
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		wantShell(t, unpackBundle(t, clampIncident(t, "limit")), "evidence/verify.sh tree", 0, "GREEN")
		wantShell(t, unpackBundle(t, clampIncident(t, "limit + 2")), "evidence/verify.sh", 1, "still fails")
		wantShell(t, unpackBundle(t, clampIncident(t, "nonsense")), "evidence/verify.sh", 3, "did not run")
	})
	t.Run("pytest", func(t *testing.T) {
		t.Parallel()
		if exec.Command(needs.Program(t, "python3"), "-c", "import pytest").Run() != nil {
			needs.Skip(t, "pytest is not installed")
		}
		base := targettest.Tree(t, "-- pytest.ini --\n-- answer.py --\nN = 41\n-- test_answer.py --\nimport answer\ndef test_n():\n    assert answer.N == 42\n")
		wantShell(t, unpackBundle(t, approved(base, namedTests("test_answer.py::test_n"), fix("answer.py"))), "evidence/verify.sh", 0, "GREEN")
	})
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		needs.Program(t, "node")
		base := targettest.Tree(t, `-- package.json --
{"scripts": {"test": "node --test"}}
-- answer.js --
exports.n = 41
-- answer.test.js --
const { describe, it } = require("node:test")
describe("answer", () => {
  it("is right (really)", () => require("node:assert").equal(require("./answer").n, 42))
  it("has an unrelated failure", () => { throw new Error() })
})
`)
		wantShell(t, unpackBundle(t, approved(base, namedTests("answer.test.js::answer > is right (really)"), fix("answer.js"))), "evidence/verify.sh", 0, "GREEN")
	})
}

func TestAMissingOrIdleToolIsNeverGreen(t *testing.T) {
	t.Parallel()
	dir := unpackBundle(t, clampIncident(t, "limit + 2"))
	tools := []string{"git", "grep", "mkdir", "mktemp", "readlink", "rm", "sort", "comm", "tr", "cut", "head", "sha256sum", "tar", "env", "ln", "go"}
	for _, missing := range tools {
		bin := t.TempDir()
		for _, tool := range tools {
			if tool != missing {
				must(0, os.Symlink(needs.Program(t, tool), filepath.Join(bin, tool)))
			}
		}
		run := "bash=$BASH; PATH=" + bin + " $bash evidence/verify.sh"
		wantShell(t, dir, run, 3, "is not installed")
		if missing == "go" {
			must(0, os.Symlink(needs.Program(t, "true"), filepath.Join(bin, "go")))
			wantShell(t, dir, run, 3, "did not run")
		}
	}
}
