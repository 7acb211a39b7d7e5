package evidence

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

const module = `
-- go.mod --
module example.com/clamp

go 1.24
-- .gitignore --
.env
-- clamp.go --
package clamp

func AtMost(n, limit int) int {
	if n > limit {
		return limit + 1
	}
	return n
}
-- clamp_test.go --
package clamp

import "testing"

func TestSmall(t *testing.T) {
	if AtMost(1, 5) != 1 {
		t.Fatal("changed")
	}
}
`

const reproducerTest = `package clamp

import "testing"

func TestLarge(t *testing.T) {
	if AtMost(9, 5) != 5 {
		t.Fatal("over the limit")
	}
}
`

const heldOutTests = `
-- hidden_test.go --
package clamp

import "testing"

func TestOtherLimit(t *testing.T) {
	t.Log("HELD-OUT-MARKER")
	if AtMost(9, 7) != 7 {
		t.Fatal("HELD-OUT-MARKER")
	}
}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var testSigner = sync.OnceValue(func() *Signer { return must(LoadSigner(must(GenerateKey()))) })

func edited(base *tree.Tree, path, from, to string) *tree.Tree {
	file, _ := base.File(path)
	file.Data = bytes.ReplaceAll(file.Data, []byte(from), []byte(to))
	return must(base.With(map[string]tree.File{path: file}))
}

// approved describes an incident as the pipeline would after an approval, with no proof run.
func approved(base *tree.Tree, reproducer *pb.Reproducer, patch func(frozen *tree.Tree) *tree.Tree) Contents {
	when := timestamppb.New(time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC))
	c := Contents{Base: base, Reproduction: &pb.Reproduction{Reproducer: reproducer, Tests: reproducer.GetTests().GetNames()}, Version: "test"}
	frozen := must(c.Frozen())
	patched := patch(frozen)
	diff := must(tree.Diff(frozen, patched))
	c.Incident = &pb.Incident{
		Id: "00000000-0000-7000-8000-000000000001", State: pb.IncidentState_INCIDENT_STATE_RESOLVED, CreateTime: when, Patch: diff,
		Finding:      &pb.Finding{Target: "clamp", Title: "A value over the limit is not clamped"},
		Base:         &pb.Base{TreeSha256: base.Digest()},
		Attempts:     []*pb.Attempt{{Number: 1, Engineer: "candidate", Patch: diff}},
		Verification: &pb.Verification{Verdict: pb.Verdict_VERDICT_VERIFIED, Hashes: &pb.TreeHashes{Before: frozen.Digest(), After: patched.Digest()}},
		Decision:     &pb.Decision{Approved: true, Caller: "reviewer", Time: when, PatchSha256: diff.Sha256},
	}
	return c
}

func namedTests(ids ...string) *pb.Reproducer {
	return &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: ids}}}
}

func clampIncident(t testing.TB, fix string) Contents {
	reproducer := namedTests(".:TestLarge")
	reproducer.Files = []*pb.File{{Path: "large_test.go", Content: []byte(reproducerTest)}}
	return approved(targettest.Tree(t, module), reproducer, func(frozen *tree.Tree) *tree.Tree { return edited(frozen, "clamp.go", "limit + 1", fix) })
}

// judged is clampIncident with held-out tests, and with what the verifier really makes of it.
func judged(t testing.TB, fix string) Contents {
	t.Helper()
	c := clampIncident(t, fix)
	c.HeldOut = targettest.Tree(t, heldOutTests)
	c.Incident.Base.HeldOutSha256 = c.HeldOut.Digest()
	lab := targettest.LabOf(t, must(c.Frozen()))
	baselines := verify.NewBaselines(t.Context(), lab, nil)
	defer baselines.Close()
	c.Reproduction = must(verify.Reproduce(t.Context(), baselines, c.Reproducer(), nil, func(*pb.Event) {}))
	verifier := verify.Begin(t.Context(), verify.Inputs{Baselines: baselines, Reproduction: c.Reproduction, HeldOut: c.HeldOut, Original: c.Base})
	defer verifier.Close()
	v := verifier.Judge(t.Context(), must(tree.Apply(lab.Base, []byte(c.Incident.Patch.Diff))))
	c.Incident.Verification, c.Incident.Attempts[0].Verification = v, v
	return c
}

func bundleOf(t testing.TB, c Contents) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, c, testSigner()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func filesOf(bundle []byte) archive {
	return must(unpack(bytes.NewReader(bundle), func(string) bool { return true })).kept
}

// shell runs a script in a folder, and returns its output and exit status.
func shell(t testing.TB, dir, script string, stdin []byte) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(stdin)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com")
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func wantShell(t testing.TB, dir, script string, status int, words string) {
	t.Helper()
	out, got := shell(t, dir, script, nil)
	if got != status || !strings.Contains(out, words) || status != 0 && strings.Contains(out, "GREEN") {
		t.Errorf("%s: status %d, want %d with %q:\n%s", script, got, status, words, out)
	}
}

// unpackBundle returns a folder with the bundle in evidence/ and its base in tree/.
func unpackBundle(t testing.TB, c Contents) string {
	t.Helper()
	dir := t.TempDir()
	if out, status := shell(t, dir, "tar -xzf - && mkdir tree && tar -xf evidence/base.tar -C tree", bundleOf(t, c)); status != 0 {
		t.Fatal(out)
	}
	return dir
}

func digestOf(dir ...string) string { return must(tree.FromDir(filepath.Join(dir...))).Digest() }
