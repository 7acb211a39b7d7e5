// Package examples_test runs each example as its documentation says to, against a real server.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestExamples(t *testing.T) {
	server := servertest.Start(t, nil)
	for name, example := range map[string]struct {
		programs []string
		script   string
	}{
		"go":         {nil, "go run ./client/examples/go"},
		"curl":       {[]string{"bash", "curl", "jq"}, "client/examples/curl/main.sh"},
		"typescript": {[]string{"npm"}, "cd client/examples/typescript && npm ci --prefer-offline && npm start"},
		"python": {[]string{"python3"}, `python3 -m venv "$VENV" && "$VENV/bin/pip" install --quiet ./gen/python &&
			"$VENV/bin/python" client/examples/python/main.py`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, program := range example.programs {
				needs.Program(t, program)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", example.script)
			cmd.Dir = "../.."
			cmd.Env = append(os.Environ(), "PATCHLANE_URL="+server.URL, "PATCHLANE_TOKEN="+server.Token("admin", name),
				"VENV="+filepath.Join(t.TempDir(), "venv"))
			output, err := cmd.CombinedOutput()
			approved := regexp.MustCompile(`(?m)^approved (\S+)$`).FindSubmatch(output)
			if err != nil || approved == nil {
				t.Fatalf("%v\n%s", err, output)
			}
			incident := server.Get(string(approved[1]))
			if incident.State != pb.IncidentState_INCIDENT_STATE_RESOLVED || incident.Decision.GetCaller() != name {
				t.Errorf("the incident is %v, decided as %v", incident.State, incident.Decision)
			}
			for _, want := range []string{"Verified (independent)", incident.Patch.GetDiff()} {
				if !strings.Contains(string(output), want) {
					t.Errorf("the output lacks %q:\n%s", want, output)
				}
			}
		})
	}
}
