package wording

import (
	"os"
	"strconv"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestEveryProofHasTheNameThatTheDashboardGivesIt(t *testing.T) {
	dashboard, err := os.ReadFile("../../client/dashboard/src/incident/Proofs.tsx")
	if err != nil {
		t.Fatal(err)
	}
	for number, name := range pb.ProofKind_name {
		entry := strings.TrimPrefix(name, "PROOF_KIND_") + "]: " + strconv.Quote(proofNames[pb.ProofKind(number)])
		if number != 0 && !strings.Contains(string(dashboard), entry) {
			t.Errorf("the dashboard lacks %s", entry)
		}
	}
}

func TestAVerifiedPatchAlwaysShowsAStrength(t *testing.T) {
	if got := Verdict(pb.Verdict_VERDICT_VERIFIED, pb.Strength_STRENGTH_UNSPECIFIED); got != "verified (visible tests only)" {
		t.Errorf("got %q", got)
	}
}
