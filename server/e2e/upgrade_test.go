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

// The fixture is a backup that the first release wrote, with a signing key made for it alone. It must
// never be written again: a later release that cannot open it needs a migration.
func TestTheFirstReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	packed, err := os.Open("testdata/schema-3.db.gz")
	Succeed(t, err)
	defer packed.Close()
	reader, err := gzip.NewReader(packed)
	Succeed(t, err)
	content, err := io.ReadAll(reader)
	backup, bundle := filepath.Join(t.TempDir(), "backup.db"), filepath.Join(t.TempDir(), "bundle.tar.gz")
	Succeed(t, err, os.WriteFile(backup, content, 0o600))
	s := servertest.Start(t, func(cfg *server.Config) { Succeed(t, server.Restore(t.Context(), *cfg, backup)) })
	if server.Restore(t.Context(), s.Config, backup) == nil {
		t.Error("a database in use was overwritten")
	}

	in := s.Get("01a2d4a6-1e9f-7227-a8d1-7d85d791a266")
	got := fmt.Sprintf("%s %s %s %d %d %.12s", in.GetState(), in.GetVerification().GetVerdict(), in.GetDecision().GetCaller(),
		in.GetFinding().GetTransactions()[0].GetAmountCents(), in.GetLastSequence(), in.GetPatch().GetSha256())
	if want := "INCIDENT_STATE_RESOLVED VERDICT_VERIFIED lead 1250 59 2777629a1f0a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantWholeTimeline(t, s.Admin, in)

	evidence, err := s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId()})
	Succeed(t, err, os.WriteFile(bundle, evidence.GetContent(), 0o600))
	inspection, err := server.CheckEvidence(t.Context(), s.Config, server.EvidenceOptions{Bundle: bundle})
	if Succeed(t, err); len(inspection.Problems) > 0 || !inspection.Trusted {
		t.Errorf("its bundle: %+v", inspection)
	}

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
