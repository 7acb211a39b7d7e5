package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// restored serves a fixture: a backup that a release wrote, with a signing key made for it alone. It
// must never be written again: a later release that cannot open it needs a migration.
func restored(t *testing.T, fixture string) *servertest.Server {
	packed, err := os.Open(fixture)
	Succeed(t, err)
	defer packed.Close()
	reader, err := gzip.NewReader(packed)
	Succeed(t, err)
	content, err := io.ReadAll(reader)
	backup := filepath.Join(t.TempDir(), "backup.db")
	Succeed(t, err, os.WriteFile(backup, content, 0o600))
	s := servertest.Start(t, func(cfg *server.Config) { Succeed(t, server.Restore(t.Context(), *cfg, backup)) })
	if server.Restore(t.Context(), s.Config, backup) == nil {
		t.Error("a database in use was overwritten")
	}
	return s
}

func wantTrustedBundle(t *testing.T, s *servertest.Server, in *pb.Incident) {
	t.Helper()
	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	evidence, err := s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId()})
	Succeed(t, err, os.WriteFile(bundle, evidence.GetContent(), 0o600))
	inspection, err := server.CheckEvidence(t.Context(), s.Config, server.EvidenceOptions{Bundle: bundle})
	if Succeed(t, err); len(inspection.Problems) > 0 || !inspection.Trusted {
		t.Errorf("its bundle: %+v", inspection)
	}
}

func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	s := restored(t, "testdata/schema-3.db.gz")
	in := s.Get("01a2d4a6-1e9f-7227-a8d1-7d85d791a266")
	got := fmt.Sprintf("%s %s %s %d %d %.12s", in.GetState(), in.GetVerification().GetVerdict(), in.GetDecision().GetCaller(),
		in.GetFinding().GetTransactions()[0].GetAmountCents(), in.GetLastSequence(), in.GetPatch().GetSha256())
	if want := "INCIDENT_STATE_RESOLVED VERDICT_VERIFIED lead 1250 59 2777629a1f0a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantWholeTimeline(t, s.Admin, in)
	wantTrustedBundle(t, s, in)

	var log string
	Succeed(t, server.Audit(t.Context(), s.Config, func(entry server.AuditEntry) error {
		log += entry.Action + " "
		return nil
	}))
	tokens, err := server.ListTokens(t.Context(), s.Config)
	if Succeed(t, err); log != "create-token create-token trigger approve create-token " || len(tokens) != 3 {
		t.Errorf("the audit log has %s, with the tokens %v", log, tokens)
	}
}

func TestTheSecondReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	s := restored(t, "testdata/schema-4.db.gz")
	for id, want := range map[string]string{
		"01a2d636-f39e-7a41-b7ab-efdae13876f4": "INCIDENT_STATE_RESOLVED VERDICT_VERIFIED lead 18fcf0d296ff",
		"01a2d636-cb57-7cf8-97b5-b36eac4719d5": "INCIDENT_STATE_UNFIXED VERDICT_REJECTED  18fcf0d296ff",
	} {
		in := s.Get(id)
		v := in.GetVerification()
		if got := fmt.Sprintf("%s %s %s %.12s", in.GetState(), v.GetVerdict(), in.GetDecision().GetCaller(), in.GetPatch().GetSha256()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if suite := v.GetSuite(); len(v.GetProofs()) != 8 || suite.GetFailedOnBothSides() != 1 || suite.GetSkippedOnBothSides() != 1 {
			t.Errorf("%d proofs, with the suite %v", len(v.GetProofs()), suite)
		}
		events, err := s.Admin.ListEvents(t.Context(), &pb.ListEventsRequest{IncidentId: id, PageSize: 500})
		Succeed(t, err)
		proofs := v.GetProofs()
		for _, event := range events.GetEvents() {
			if proof := event.GetProofMeasured(); proof != nil {
				proofs = append(proofs, proof)
			}
		}
		for _, proof := range proofs {
			secret := proof.GetKind() == pb.ProofKind_PROOF_KIND_HELD_OUT || proof.GetKind() == pb.ProofKind_PROOF_KIND_REPLAY
			if proof.GetTitle() == "" || proof.GetPublic() == secret {
				t.Errorf("a stored proof reads %v", proof)
			}
		}
		wantWholeTimeline(t, s.Admin, in)
		wantTrustedBundle(t, s, in)
	}
	Succeed(t, server.Audit(t.Context(), s.Config, func(server.AuditEntry) error { return nil }))
}
