package evidence_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	verified     = pb.Verdict_VERDICT_VERIFIED
	rejected     = pb.Verdict_VERDICT_REJECTED
	inconclusive = pb.Verdict_VERDICT_INCONCLUSIVE
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantRerun(t *testing.T, bundle []byte, options pipeline.RerunOptions, verdict pb.Verdict, notRepeated string) *pipeline.Repetition {
	t.Helper()
	opened, inspection, err := evidence.Open(bytes.NewReader(bundle), nil)
	if opened == nil {
		t.Fatal(inspection, err)
	}
	got := must(pipeline.Rerun(t.Context(), opened, evidence.Offline(t), options))
	missed := strings.Join(got.NotRepeated, "\n")
	if got.Measured.Verdict != verdict || !strings.Contains(missed, notRepeated) || notRepeated == "" && missed != "" {
		t.Errorf("got %s (%s), not repeated %q; want %s, %q", got.Measured.Verdict, got.Measured.Reason, missed, verdict, notRepeated)
	}
	return got
}

func TestHeldOutTestsStayOutUnlessAskedFor(t *testing.T) {
	t.Parallel()
	c := evidence.Judged(t, "limit")
	c.Records = map[string][]byte{"prompts/00001-held-out-prompt": []byte("HELD-OUT-MARKER"), "prompts/00002-patch-prompt": []byte("fix it")}
	bundle := evidence.BundleOf(t, c)
	files := evidence.FilesOf(bundle)
	if names := evidence.Holders(files, "HELD-OUT-MARKER"); names != nil || evidence.Holders(files, "fix it") == nil || evidence.Holders(files, "over the limit") == nil {
		t.Errorf("held-out text is in %s, or other output is missing from %s", names, slices.Collect(maps.Keys(files)))
	}
	if !bytes.Contains(files["wall.sha256"], []byte(evidence.SHA256Hex([]byte(evidence.ReproducerTest))+"  large_test.go")) {
		t.Errorf("the wall is\n%s", files["wall.sha256"])
	}
	got := wantRerun(t, bundle, pipeline.RerunOptions{}, verified, "Held-out tests: it needs the held-out files")
	if got.Recorded.Strength != pb.Strength_STRENGTH_INDEPENDENT || got.Measured.Strength != pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY {
		t.Errorf("strength went from %s to %s", got.Recorded.Strength, got.Measured.Strength)
	}

	c.IncludeHeldOut = true
	bundle = evidence.BundleOf(t, c)
	if names := evidence.Holders(evidence.FilesOf(bundle), "HELD-OUT-MARKER"); len(names) < 3 {
		t.Errorf("asked for, held-out text is only in %s", names)
	}
	wantRerun(t, bundle, pipeline.RerunOptions{}, verified, "")
}

func TestLeavingOutAProofNeverVerifiesAPatchThatFailedIt(t *testing.T) {
	t.Parallel()
	c := evidence.Judged(t, "5")
	bundle := evidence.BundleOf(t, c)
	if names := evidence.Holders(evidence.FilesOf(bundle), "HELD-OUT-MARKER"); names != nil {
		t.Errorf("held-out text is in %s", names)
	}
	wantRerun(t, bundle, pipeline.RerunOptions{}, inconclusive, "Held-out tests")
	wantRerun(t, bundle, pipeline.RerunOptions{HeldOut: c.HeldOut}, rejected, "")
	opened, _, _ := evidence.Open(bytes.NewReader(bundle), nil)
	if _, err := pipeline.Rerun(t.Context(), opened, nil, pipeline.RerunOptions{HeldOut: c.Base}); !errors.Is(err, pipeline.ErrCannotRerun) {
		t.Errorf("with other held-out files: %v", err)
	}
}

func TestARerunDoesNotBelieveTheBundle(t *testing.T) {
	t.Parallel()
	wantRerun(t, evidence.BundleOf(t, evidence.ClampIncident(t, "limit + 2")), pipeline.RerunOptions{}, rejected, "")
}

func TestPackedDependenciesNeedNoNetwork(t *testing.T) {
	t.Parallel()
	c := evidence.ClampIncident(t, "limit")
	// The prepare step stands for a download: only what it left behind lets the package build.
	c.Config = []byte("runner: go\nprepare:\n  - [sh, -c, 'echo package clamp >fetched.go; echo const fetched = 1 >>fetched.go']\n")
	c.Base = must(c.Base.With(map[string]tree.File{"use.go": {Data: []byte("package clamp\n\nvar _ = fetched\n")}}))
	if err := c.PackDependencies(t.Context(), bwraptest.Provider(t)); err != nil || c.Dependencies == nil {
		t.Fatalf("nothing was packed: %v", err)
	}
	c.Config = []byte("runner: go\nprepare:\n  - ['false']\n")
	wantRerun(t, evidence.BundleOf(t, c), pipeline.RerunOptions{Online: true}, verified, "")
	c.Dependencies = nil
	wantRerun(t, evidence.BundleOf(t, c), pipeline.RerunOptions{}, inconclusive, "")
}

func TestAnIncidentWithNoPatchStillHasEvidence(t *testing.T) {
	c := evidence.ClampIncident(t, "limit")
	c.Incident.Patch, c.Incident.Verification, c.Incident.Attempts, c.Reproduction = nil, nil, nil, nil
	bundle, _, err := evidence.Open(bytes.NewReader(evidence.BundleOf(t, c)), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pipeline.Rerun(t.Context(), bundle, nil, pipeline.RerunOptions{}); !errors.Is(err, pipeline.ErrCannotRerun) {
		t.Errorf("error = %v", err)
	}
}
