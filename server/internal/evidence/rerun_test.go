package evidence

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	verified     = pb.Verdict_VERDICT_VERIFIED
	rejected     = pb.Verdict_VERDICT_REJECTED
	inconclusive = pb.Verdict_VERDICT_INCONCLUSIVE
)

// offline is a real provider on a machine that no registry can be reached from.
func offline(t *testing.T) sandbox.Provider {
	provider := bwraptest.Provider(t)
	return preparing{provider, func(ctx context.Context, recipe sandbox.Recipe, progress func(string)) (sandbox.Snapshot, error) {
		if recipe.Registries {
			t.Errorf("the %s snapshot asked for the network", recipe.Name)
		}
		return provider.Prepare(ctx, recipe, progress)
	}}
}

func wantRerun(t *testing.T, bundle []byte, options RerunOptions, verdict pb.Verdict, notRepeated string) *Repetition {
	t.Helper()
	opened, inspection, err := Open(bytes.NewReader(bundle), nil)
	if opened == nil {
		t.Fatal(inspection, err)
	}
	got := must(opened.Rerun(t.Context(), offline(t), options))
	missed := strings.Join(got.NotRepeated, "\n")
	if got.Measured.Verdict != verdict || !strings.Contains(missed, notRepeated) || notRepeated == "" && missed != "" {
		t.Errorf("got %s (%s), not repeated %q; want %s, %q", got.Measured.Verdict, got.Measured.Reason, missed, verdict, notRepeated)
	}
	return got
}

func TestHeldOutTestsStayOutUnlessAskedFor(t *testing.T) {
	t.Parallel()
	c := judged(t, "limit")
	c.Records = map[string][]byte{"prompts/00001-held-out-prompt": []byte("HELD-OUT-MARKER"), "prompts/00002-patch-prompt": []byte("fix it")}
	bundle := bundleOf(t, c)
	files := filesOf(bundle)
	if names := holders(files, "HELD-OUT-MARKER"); names != nil || holders(files, "fix it") == nil || holders(files, "over the limit") == nil {
		t.Errorf("held-out text is in %s, or other output is missing from %s", names, files.names())
	}
	if !bytes.Contains(files["wall.sha256"], []byte(sha256Hex([]byte(reproducerTest))+"  large_test.go")) {
		t.Errorf("the wall is\n%s", files["wall.sha256"])
	}
	got := wantRerun(t, bundle, RerunOptions{}, verified, "Held-out tests: it needs the held-out files")
	if got.Recorded.Strength != pb.Strength_STRENGTH_INDEPENDENT || got.Measured.Strength != pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY {
		t.Errorf("strength went from %s to %s", got.Recorded.Strength, got.Measured.Strength)
	}

	c.IncludeHeldOut = true
	bundle = bundleOf(t, c)
	if names := holders(filesOf(bundle), "HELD-OUT-MARKER"); len(names) < 3 {
		t.Errorf("asked for, held-out text is only in %s", names)
	}
	wantRerun(t, bundle, RerunOptions{}, verified, "")
}

func TestLeavingOutAProofNeverVerifiesAPatchThatFailedIt(t *testing.T) {
	t.Parallel()
	c := judged(t, "5")
	bundle := bundleOf(t, c)
	if names := holders(filesOf(bundle), "HELD-OUT-MARKER"); names != nil {
		t.Errorf("held-out text is in %s", names)
	}
	wantRerun(t, bundle, RerunOptions{}, inconclusive, "Held-out tests")
	wantRerun(t, bundle, RerunOptions{HeldOut: c.HeldOut}, rejected, "")
	opened, _, _ := Open(bytes.NewReader(bundle), nil)
	if _, err := opened.Rerun(t.Context(), nil, RerunOptions{HeldOut: c.Base}); !errors.Is(err, ErrCannotRerun) {
		t.Errorf("with other held-out files: %v", err)
	}
}

func TestARerunDoesNotBelieveTheBundle(t *testing.T) {
	t.Parallel()
	wantRerun(t, bundleOf(t, clampIncident(t, "limit + 2")), RerunOptions{}, rejected, "")
}

func TestPackedDependenciesNeedNoNetwork(t *testing.T) {
	t.Parallel()
	c := clampIncident(t, "limit")
	// The prepare step stands for a download: only what it left behind lets the package build.
	c.Config = []byte("runner: go\nprepare:\n  - [sh, -c, 'echo package clamp >fetched.go; echo const fetched = 1 >>fetched.go']\n")
	c.Base = must(c.Base.With(map[string]tree.File{"use.go": {Data: []byte("package clamp\n\nvar _ = fetched\n")}}))
	if err := c.PackDependencies(t.Context(), bwraptest.Provider(t)); err != nil || c.Dependencies == nil {
		t.Fatalf("nothing was packed: %v", err)
	}
	c.Config = []byte("runner: go\nprepare:\n  - ['false']\n")
	wantRerun(t, bundleOf(t, c), RerunOptions{Online: true}, verified, "")
	c.Dependencies = nil
	wantRerun(t, bundleOf(t, c), RerunOptions{}, inconclusive, "")
}
