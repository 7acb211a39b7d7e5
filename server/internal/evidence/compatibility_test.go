package evidence_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/pipeline"
)

// The bundles in testdata were written by released versions. Add to them, and never replace one.
func TestBundlesOfEarlierReleasesStillOpenAndRun(t *testing.T) {
	t.Parallel()
	var keys []evidence.PublicKey
	for _, name := range must(filepath.Glob("testdata/signer*.pem")) {
		keys = append(keys, must(evidence.LoadPublicKey(must(os.ReadFile(name)))))
	}
	names := must(filepath.Glob("testdata/format-*.tar.gz"))
	if len(names) < evidence.FormatVersion {
		t.Fatalf("each format version needs a bundle, and there are only %s", names)
	}
	for _, name := range names {
		bundle := must(os.ReadFile(name))
		inspection, err := evidence.Check(bytes.NewReader(bundle), keys)
		if err != nil || !inspection.Intact() || !inspection.Trusted {
			t.Fatalf("%s: %+v, %v", name, inspection, err)
		}
		got := wantRerun(t, bundle, pipeline.RerunOptions{}, verified, "")
		if title := got.Recorded.Proofs[0].Title; title != got.Measured.Proofs[0].Title || title == "" {
			t.Errorf("%s: its first proof has the title %q", name, title)
		}
		if got.Recorded.Verdict != verified || got.Measured.Strength != pb.Strength_STRENGTH_INDEPENDENT {
			t.Errorf("%s: recorded %s, and measured with %s", name, got.Recorded.Verdict, got.Measured.Strength)
		}
	}
}
