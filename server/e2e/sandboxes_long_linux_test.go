//go:build long

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/sandbox/container/podmantest"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona/daytonatest"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestTheHeadlineIncidentIsVerifiedOnEachBackEnd(t *testing.T) {
	for backend, configure := range map[string]func(*testing.T, *server.Config){
		"bubblewrap": func(*testing.T, *server.Config) {},
		"container": func(t *testing.T, cfg *server.Config) {
			goRoot, err := exec.Command("go", "env", "GOROOT").Output()
			Succeed(t, err)
			cfg.CacheDir, cfg.Sandbox.Image = t.TempDir(), podmantest.Image
			cfg.Sandbox.Container.Host = podmantest.Start(t, strings.TrimSpace(string(goRoot))).Host
		},
		"daytona": func(t *testing.T, cfg *server.Config) {
			t.Setenv("DAYTONA_API_KEY", daytonatest.Key)
			cfg.CacheDir, cfg.Sandbox.Daytona.URL = t.TempDir(), daytonatest.Start(t).URL
		},
	} {
		t.Run(backend, func(t *testing.T) {
			s := servertest.Start(t, func(cfg *server.Config) {
				cfg.Sandbox.Backend = backend
				configure(t, cfg)
			})
			raised, err := s.Admin.TriggerIncident(t.Context(), HeadlineRequest())
			Succeed(t, err)
			in := s.Wait(raised.GetIncident().GetId())
			WantState(t, in, incident.AwaitingApproval)
			v := in.GetVerification()
			if v.GetVerdict() != pb.Verdict_VERDICT_VERIFIED || v.GetStrength() != pb.Strength_STRENGTH_INDEPENDENT {
				t.Errorf("%s, %s", v.GetVerdict(), v.GetStrength())
			}
			if before, after := v.GetReplay().GetBefore(), v.GetReplay().GetAfter(); before.GetAttacksSucceeded() != 14 || after.GetAttacksSucceeded() != 0 {
				t.Errorf("the replay went from %v to %v", before, after)
			}
			if len(in.GetSandboxes()) == 0 || !sandboxesGone(in) {
				t.Errorf("the sandboxes are %v", in.GetSandboxes())
			}
			for _, box := range in.GetSandboxes() {
				if box.GetBackend() != backend {
					t.Errorf("a sandbox ran on %s", box.GetBackend())
				}
			}
		})
	}
}
