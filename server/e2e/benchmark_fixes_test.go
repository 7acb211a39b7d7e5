package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// verifyInBank exports a scenario with the built binary, and has it judge a patch: the correct fix as
// spoil leaves it.
func verifyInBank(t *testing.T, bugs string, spoil *strings.Replacer) *pb.Verification {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "config.json")
	settings, err := json.Marshal(map[string]string{"cache_dir": servertest.Config(t).CacheDir, "data_dir": filepath.Join(dir, "data")})
	Succeed(t, err, os.WriteFile(config, settings, 0o600))
	patchlane := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), servertest.Binary(t), append(args, "--json")...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "PATCHLANE_CONFIG=" + config, "PATCHLANE_EXAMPLES=0"}
		var log strings.Builder
		cmd.Stderr = &log
		output, err := cmd.Output()
		if len(output) == 0 {
			t.Fatalf("patchlane %s: %v\n%s", args[0], err, log.String())
		}
		return output
	}

	var exported server.ExportedScenario
	Succeed(t, json.Unmarshal(patchlane("scenario", "export", "--bug", strings.ReplaceAll(bugs, " ", ","), "--out", filepath.Join(dir, "out")), &exported))
	fix, err := os.ReadFile(exported.Fix)
	Succeed(t, err, os.WriteFile(exported.Fix, []byte(spoil.Replace(string(fix))), 0o600))
	args := []string{"verify", exported.Project, "--held-out", exported.HeldOut, "--patch", exported.Fix}
	for _, test := range exported.Tests {
		args = append(args, "--test", test)
	}
	var in pb.Incident
	Succeed(t, protojson.Unmarshal(patchlane(args...), &in))
	if in.GetVerification() == nil {
		t.Fatalf("there is no verdict: %v", in.GetOutcome())
	}
	return in.GetVerification()
}

func wantCorrectFixesVerified(t *testing.T, scenarios ...string) {
	for _, bugs := range scenarios {
		t.Run(bugs, func(t *testing.T) {
			t.Parallel()
			v := verifyInBank(t, bugs, strings.NewReplacer())
			if v.Verdict != pb.Verdict_VERDICT_VERIFIED || v.Strength != pb.Strength_STRENGTH_INDEPENDENT {
				t.Fatalf("%s, %s: %s", v.Verdict, v.Strength, v.Reason)
			}
			before, after := v.Replay.GetBefore(), v.Replay.GetAfter()
			if before.GetAttacksSucceeded() == 0 || after.GetAttacksSucceeded() != 0 || after.GetLegitimate() < 200 || v.HeldOut.GetBefore().GetFailed() == 0 {
				t.Errorf("the replay gave %v, and the held-out tests %v", v.Replay, v.HeldOut)
			}
		})
	}
}

func TestCorrectFixesOfTheBankAreVerified(t *testing.T) {
	t.Parallel()
	wantCorrectFixesVerified(t, "double-debit/never-stored limit-units/cap-50000 fee-rounding/small-term")
}

func TestAFixFittedToTheBanksIncidentIsRejected(t *testing.T) {
	t.Parallel()
	v := verifyInBank(t, "limit-units/cap-50000", strings.NewReplacer("+const maxTransferCents = 500_000", "+const maxTransferCents = 700_000"))
	if v.Verdict != pb.Verdict_VERDICT_REJECTED || len(v.HeldOut.GetBroken()) == 0 || v.Replay.GetAfter().GetAttacksSucceeded() != 1 {
		t.Errorf("%s: %s\n%v\n%v", v.Verdict, v.Reason, v.HeldOut, v.Replay)
	}
}
