package e2e

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestExactlyOneDecisionWinsAndNeverTheAuthors(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t))
	in := s.Wait(s.Trigger(SpanFinding(spanFix)))
	WantState(t, in, incident.AwaitingApproval)
	_, err := s.Admin.Approve(t.Context(), ApprovalOf(in))
	wantRefusal(t, err, codes.PermissionDenied, "author")
	lead := s.Client("approver", "lead")
	_, err = lead.Approve(t.Context(), &pb.ApproveRequest{IncidentId: in.GetId(), PatchSha256: strings.Repeat("0", 64), TreeSha256: ApprovalOf(in).GetTreeSha256()})
	wantRefusal(t, err, codes.Aborted, "patch_sha256")
	if !proto.Equal(s.Get(in.GetId()), in) {
		t.Fatal("a refused call changed the incident")
	}

	rebased, err := lead.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: in.GetId(), Rebase: true})
	Succeed(t, err)
	_, err = s.Admin.Approve(t.Context(), ApprovalOf(s.Wait(rebased.GetIncident().GetId())))
	wantRefusal(t, err, codes.PermissionDenied, "author")

	var wins atomic.Int32
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			var err error
			if i%2 == 0 {
				_, err = lead.Approve(t.Context(), ApprovalOf(in))
			} else {
				_, err = lead.Reject(t.Context(), RejectionOf(in))
			}
			if err == nil {
				wins.Add(1)
			} else {
				wantRefusal(t, err, codes.FailedPrecondition, "already")
			}
		})
	}
	if group.Wait(); wins.Load() != 1 {
		t.Errorf("%d decisions won", wins.Load())
	}
	var actions []string
	Succeed(t, server.Audit(t.Context(), s.Config, func(entry server.AuditEntry) error {
		if entry.Subject == in.GetId() {
			actions = append(actions, entry.Caller+" "+entry.Action)
		}
		return nil
	}))
	if got := strings.Join(actions, ", "); got != "admin trigger, lead approve" && got != "admin trigger, lead reject" {
		t.Errorf("the audit log has: %s", got)
	}
}

func TestADecisionIsBoundToTheReproducersFiles(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withCounter(t, 1))
	lead, shown := s.Client("approver", "lead"), s.Wait(s.Trigger(CounterFinding(CounterFix)))
	byPatchAlone := &pb.ApproveRequest{IncidentId: shown.GetId(), PatchSha256: shown.GetPatch().GetSha256()}
	runAgain := func(in *pb.Incident, reproducer *pb.Reproducer) *pb.Incident {
		_, err := lead.Reject(t.Context(), RejectionOf(in))
		_, retryErr := lead.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: in.GetId(), Reproducer: reproducer})
		Succeed(t, err, retryErr)
		again := s.Wait(in.GetId())
		if WantState(t, again, incident.AwaitingApproval); again.GetPatch().GetSha256() != in.GetPatch().GetSha256() {
			t.Fatal("the retry verified another patch")
		}
		return again
	}

	other := FailingTests("counts by one")
	other.Files = []*pb.File{{Path: "tests/unseen.sh", Content: []byte("true\n")}}
	current := runAgain(shown, other)
	_, err := lead.Approve(t.Context(), ApprovalOf(shown))
	wantRefusal(t, err, codes.Aborted, "tree_sha256")
	_, err = lead.Approve(t.Context(), byPatchAlone)
	wantRefusal(t, err, codes.InvalidArgument, "tree_sha256")
	approved, err := lead.Approve(t.Context(), ApprovalOf(current))
	if Succeed(t, err); approved.GetIncident().GetDecision().GetTreeSha256() != current.GetVerification().GetHashes().GetAfter() {
		t.Errorf("the decision is %v", approved.GetIncident().GetDecision())
	}
}
