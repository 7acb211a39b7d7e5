package evidence

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestAWallIsListedOnlyIfItIsTheOneThatWasDigested(t *testing.T) {
	t.Parallel()
	c := clampIncident(t, "limit")
	c.Reproduction.WallSha256 = sha256Hex([]byte("another list"))
	wantShell(t, unpackBundle(t, c), "test ! -e evidence/wall.sha256", 0, "")
}

func TestAStoredWallOutlivesTheRulesThatDrewIt(t *testing.T) {
	t.Parallel()
	c := clampIncident(t, "limit")
	c.Wall = []byte(sha256Hex(nil) + "  walled-by-another-rule\n")
	c.Reproduction.WallSha256 = sha256Hex(c.Wall)
	wantShell(t, unpackBundle(t, c), "cat evidence/wall.sha256", 0, string(c.Wall))
}

func TestVerifyScript(t *testing.T) {
	t.Parallel()
	fix := func(path string) func(*tree.Tree) *tree.Tree {
		return func(frozen *tree.Tree) *tree.Tree { return edited(frozen, path, "41", "42") }
	}
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		wantShell(t, unpackBundle(t, clampIncident(t, "limit")), "evidence/verify.sh tree", 0, "GREEN")
		wantShell(t, unpackBundle(t, clampIncident(t, "limit + 2")), "evidence/verify.sh --no-sandbox", 1, "still fails")
		wantShell(t, unpackBundle(t, clampIncident(t, "nonsense")), "evidence/verify.sh --no-sandbox", 3, "did not run")
	})
	t.Run("a test that uses a new name", func(t *testing.T) {
		t.Parallel()
		const source = "package m\n\nvar n = 41\n"
		base := targettest.Tree(t, "-- go.mod --\nmodule m\n-- m.go --\n"+source+"-- m_test.go --\npackage m\nimport \"testing\"\nfunc TestN(t *testing.T) { if n != want { t.Fail() } }\n")
		c := approved(base, namedTests(".:TestN"), func(frozen *tree.Tree) *tree.Tree { return edited(frozen, "m.go", "41", "want\nconst want = 42") })
		c.Reproduction.Declarations = []*pb.File{{Path: "m.go", Content: []byte(source + "const want = 42\n")}}
		wantShell(t, unpackBundle(t, c), "evidence/verify.sh --no-sandbox", 0, "GREEN")
	})
	t.Run("pytest", func(t *testing.T) {
		t.Parallel()
		if exec.Command(needs.Program(t, "python3"), "-c", "import pytest").Run() != nil {
			needs.Skip(t, "pytest is not installed")
		}
		base := targettest.Tree(t, "-- pytest.ini --\n-- answer.py --\nN = 41\n-- test_answer.py --\nimport answer\ndef test_n():\n    assert answer.N == 42\n")
		wantShell(t, unpackBundle(t, approved(base, namedTests("test_answer.py::test_n"), fix("answer.py"))), "evidence/verify.sh", 0, "GREEN")
	})
	t.Run("cargo", func(t *testing.T) {
		t.Parallel()
		needs.Program(t, "cargo")
		base := targettest.Tree(t, "-- Cargo.toml --\n[package]\nname = \"answer\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"+
			"-- src/lib.rs --\npub const N: i32 = 41;\n-- tests/n.rs --\n#[test]\nfn n() { assert_eq!(answer::N, 42) }\n")
		wantShell(t, unpackBundle(t, approved(base, namedTests("tests/n.rs::n"), fix("src/lib.rs"))), "evidence/verify.sh", 0, "GREEN")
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
	tools := []string{"git", "grep", "mkdir", "mktemp", "readlink", "rm", "sort", "comm", "tr", "cut", "head", "tail", "sha256sum", "tar", "env", "ln", "go"}
	for _, missing := range tools {
		bin := t.TempDir()
		for _, tool := range tools {
			if tool != missing {
				must(0, os.Symlink(needs.Program(t, tool), filepath.Join(bin, tool)))
			}
		}
		run := "bash=$BASH; PATH=" + bin + " $bash evidence/verify.sh --no-sandbox"
		wantShell(t, dir, run, 3, "is not installed")
		if missing == "go" {
			must(0, os.Symlink(needs.Program(t, "true"), filepath.Join(bin, "go")))
			wantShell(t, dir, run, 3, "did not run")
			wantShell(t, dir, strings.TrimSuffix(run, " --no-sandbox"), 3, "bubblewrap is not installed")
		}
	}
}

func TestVerifyScriptKeepsTestsFromTheUsersFilesAndNetwork(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	secret := filepath.Join(t.TempDir(), "secret")
	must(0, os.WriteFile(secret, nil, 0o600))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	base := targettest.Tree(t, fmt.Sprintf(`-- package.json --
{"scripts": {"test": "node --test"}}
-- answer.js --
exports.n = 41
-- answer.test.js --
require("node:test")("alone", async () => {
  const connects = await new Promise((done) => {
    const socket = require("node:net").connect(%d, "127.0.0.1", () => { socket.destroy(); done(true) }).on("error", () => done(false))
  })
  const seen = [require("node:fs").existsSync(%q), Boolean(process.env.SECRET), connects]
  require("node:assert").deepEqual([require("./answer").n, ...seen], [42, false, false, false])
})
`, listener.Addr().(*net.TCPAddr).Port, secret))
	dir := unpackBundle(t, approved(base, namedTests("answer.test.js::alone"), func(frozen *tree.Tree) *tree.Tree { return edited(frozen, "answer.js", "41", "42") }))
	wantShell(t, dir, "SECRET=1 evidence/verify.sh", 0, "GREEN")
	wantShell(t, dir, "evidence/verify.sh --no-sandbox", 1, "still fails")
}

func TestAPatchThatNeedsReviewIsAppliedOnlyOnceApproved(t *testing.T) {
	t.Parallel()
	c := clampIncident(t, "limit")
	c.Incident.Verification.Verdict = pb.Verdict_VERDICT_NEEDS_REVIEW
	c.Incident.Verification.Questions = []*pb.Question{{Name: ".:TestOld", Message: "The change removes it."}}
	c.Incident.Verification.Suite = &pb.TestComparison{FailedOnBothSides: 2, SkippedOnBothSides: 82}
	c.Reproduction.Failure = strings.Repeat("a frame\n", 500) + "AssertionError: 'HS256' == 'HS512'"
	decision := c.Incident.Decision
	c.Incident.Decision = nil
	dir := unpackBundle(t, c)
	wantShell(t, dir, "evidence/apply.sh tree", 4, "needs review")
	for _, words := range []string{"Needs review, with 1 open question", "`TestOld`, open", "2 tests failed and 82 skipped on both sides", "'HS256' == 'HS512'"} {
		wantShell(t, dir, "cat evidence/SUMMARY.md", 0, words)
	}

	decision.Accepted, c.Incident.Decision = []string{".:TestOld"}, decision
	dir = unpackBundle(t, c)
	wantShell(t, dir, "evidence/apply.sh tree", 0, "Applied")
	wantShell(t, dir, "cat evidence/SUMMARY.md", 0, "`TestOld`, accepted by `reviewer`")
}
