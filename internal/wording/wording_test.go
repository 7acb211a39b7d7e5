package wording

import (
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestAVerifiedPatchAlwaysShowsAStrength(t *testing.T) {
	if got := Verdict(pb.Verdict_VERDICT_VERIFIED, pb.Strength_STRENGTH_UNSPECIFIED); got != "verified (visible tests only)" {
		t.Errorf("got %q", got)
	}
}
