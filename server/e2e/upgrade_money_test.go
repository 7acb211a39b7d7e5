package e2e

import (
	"fmt"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

// The fixture is a backup that the second release wrote, of an incident that was rejected, retried,
// approved and then reported again.
func TestTheSecondReleasesMoneyAndRunsOpenWhole(t *testing.T) {
	t.Parallel()
	s := restored(t, "testdata/schema-4-money.db.gz")
	in := s.Get("01a2d657-4828-72bb-8302-68e2a5095d0c")
	impact, runs := in.GetImpact(), in.GetRuns()
	got := fmt.Sprintln(wording.Impact(impact), impact.GetReversalsSha256() == in.GetDecision().GetReversalsSha256(), impact.GetUnreviewed()[0].GetId(),
		runs[0].GetDecision().GetComment(), runs[1].GetGuidance(), runs[1].GetAuthors())
	if want := "2 transfers moved $12.55 from 2 customers true t3 Not yet. Once more. [scanner]\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantWholeTimeline(t, s.Admin, in)

	erased, err := s.Admin.EraseCustomer(t.Context(), &pb.EraseCustomerRequest{CustomerId: "cust_ann", Confirm: true})
	if Succeed(t, err); len(erased.GetIncidentIds()) != 1 {
		t.Errorf("the erasure gave %v", erased)
	}
	wantTrustedBundle(t, s, in)
}
