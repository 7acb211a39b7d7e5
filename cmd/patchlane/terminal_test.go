package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// terminal is the command running in a real pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	tty    *os.File
	reader *bufio.Reader
	shown  strings.Builder
}

func openTerminal(t *testing.T, env []string, args ...string) *terminal {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "patchlane", args...)
	cmd.Env = append(env, "TERM=xterm")
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close() })
	return &terminal{t: t, cmd: cmd, tty: tty, reader: bufio.NewReader(tty)}
}

// expect reads until the output so far matches, and returns the groups.
func (term *terminal) expect(pattern string) []string {
	term.t.Helper()
	for wanted, chunk := regexp.MustCompile(pattern), make([]byte, 1<<16); ; {
		if match := wanted.FindStringSubmatch(term.shown.String()); match != nil {
			return match
		}
		n, err := term.reader.Read(chunk)
		if term.shown.Write(chunk[:n]); err != nil {
			term.t.Fatalf("the command ended without showing %s:\n%s", pattern, term.shown.String())
		}
	}
}

func (term *terminal) press(keys string) {
	if _, err := term.tty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func (term *terminal) expectExit(want int) {
	term.t.Helper()
	_, _ = term.reader.WriteTo(&term.shown) // It ends in an error when the terminal closes.
	if got := exitStatus(term.cmd.Wait()); got != want {
		term.t.Fatalf("exit status %d, want %d:\n%s", got, want, term.shown.String())
	}
}

func TestDemoAsksForTheDecision(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, environment(t), "demo")
	term.expect(`Approve this patch\?`)
	term.expect(`\x1b\[32m\+.*\x1b\[m`)
	term.expect(`Attacks that succeed +\S+14 of 14\S+ +\S+0 of 14`)
	term.press("what\n")
	term.expect(`(?s)Approve this patch\?.*Approve this patch\?`)
	term.press("A\n")
	term.expect(`is \S+resolved`)
	term.expectExit(cli.ExitDone)
}

func TestDemoTakesTheDashboardsDecision(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, environment(t), "demo", "--dashboard")
	link := term.expect(`(http://[\d.:]+)/#signin=([\w-]+)\x1b`)
	id := term.expect(`incident ([0-9a-f-]{36})`)[1]
	term.expect(`Approve this patch\?`)

	session, err := servertest.Dial(t, link[1], link[2]).RedeemSignIn(t.Context(), &pb.RedeemSignInRequest{})
	if err != nil {
		t.Fatal(err)
	}
	browser := servertest.Dial(t, link[1], session.Token)
	incident, err := browser.Incident(t.Context(), id)
	if err == nil {
		_, err = browser.Reject(t.Context(), &pb.RejectRequest{IncidentId: id, PatchSha256: incident.Patch.Sha256, TreeSha256: incident.Verification.Hashes.After})
	}
	if err != nil {
		t.Fatal(err)
	}
	term.expect(`(?s)is \S+declined.*Press Enter`)
	term.press("\n")
	term.expectExit(cli.ExitRejected)
}

func TestCtrlCCancelsTheIncident(t *testing.T) {
	t.Parallel()
	dir, env := t.TempDir(), environment(t)
	if err := layOutShop(dir); err != nil {
		t.Fatal(err)
	}
	// The external engineer waits for an agent, so the incident is still running when the key comes.
	term := openTerminal(t, env, "fix", dir+"/shop", "--test", "TestFiftyDollarsShipsFree", "--engineer", "external")
	id := term.expect(`"url": "http://[\d.:]+/mcp/([0-9a-f-]{36})"`)[1]
	term.expect(`Reproduced`)
	term.press("\x03")
	term.expectExit(cli.ExitInterrupted)

	show := exec.Command("patchlane", "show", id, "--local", "--json")
	show.Env = env
	output, err := show.Output()
	if shown := string(output); err != nil || !strings.Contains(shown, `"state": "INCIDENT_STATE_CANCELLED"`) ||
		strings.Count(shown, `"backend"`) != strings.Count(shown, `"destroyTime"`) {
		t.Errorf("want it cancelled with every sandbox destroyed, got %v:\n%s", err, shown)
	}
}

func TestApproveAsksEachQuestion(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := layOutShop(dir); err != nil {
		t.Fatal(err)
	}
	patch, err := os.ReadFile(filepath.Join(dir, "right.diff"))
	if err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, func(cfg *server.Config) {
		cfg.Targets = map[string]server.TargetConfig{"shop": {Path: filepath.Join(dir, "shop")}}
	})
	const added = "package shop\n\nimport \"testing\"\n\nfunc TestEdge(t *testing.T) {\n\tif !FreeShipping(5000) {\n\t\tt.Fatal(\"paid\")\n\t}\n}\n"
	id := s.Trigger(&pb.Finding{
		Target: "shop", Title: "A cent late",
		CandidatePatch: append(patch, "--- /dev/null\n+++ b/.github/workflows/ci.yml\n@@ -0,0 +1 @@\n+on: push\n"...),
		Reproducer: &pb.Reproducer{
			Kind:  &pb.Reproducer_ChangedTests{ChangedTests: &pb.ChangedTestsReproducer{Before: []*pb.File{{Path: "edge_test.go", Deleted: true}}}},
			Files: []*pb.File{{Path: "edge_test.go", Content: []byte(added)}},
		},
	})
	s.Wait(id)
	env := append(environment(t), "PATCHLANE_URL="+s.URL, "PATCHLANE_TOKEN="+s.Token("approver", "lead"))
	const question = `Do you accept \.github/workflows/ci\.yml\?`

	term := openTerminal(t, env, "approve", id)
	term.expect(question)
	term.press("n\n")
	term.expect("nothing was decided")
	term.expectExit(cli.ExitRejected)

	term = openTerminal(t, env, "approve", id)
	term.expect(question)
	term.press("y\n")
	term.expect(`Do you approve this patch\?`)
	term.press("y\n")
	term.expect(`is \S+resolved`)
	term.expectExit(cli.ExitDone)
}
