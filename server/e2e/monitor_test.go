package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

// monitoredBank has a log, and a repository whose last commit took out the ownership check.
const monitoredBank = `
-- clone/go.mod --
module example.com/pay

go 1.24
-- clone/pay.go --
package pay

func Allowed(requester, owner string) bool {
	return requester == owner
}
-- clone/pay_test.go --
package pay

import "testing"

func TestOwnerMayPay(t *testing.T) {
	if !Allowed("a", "a") {
		t.Fatal("refused")
	}
}
-- accounts.csv --
id,owner_id
acct_victim,cust_victim
-- transfers.jsonl --
-- rules.yaml --
rules:
  - id: FR-12
    title: A stranger can debit an account
    target: pay
    when: transfer.requester_id != accounts[transfer.from_account].owner_id
    reproducer:
      tests: {names: [TestStrangerMayNotPay]}
      files:
        - path: stranger_test.go
          text: |
            package pay

            import "testing"

            func TestStrangerMayNotPay(t *testing.T) {
            	if Allowed("a", "b") {
            		t.Fatal("allowed")
            	}
            }
-- server.yaml --
targets:
  pay:
    path: clone
    engineers: [history]
    deliver: {remote: remote.git}
monitors:
  - {log: transfers.jsonl, accounts: accounts.csv, rules: rules.yaml}
`

type webhookMessage struct {
	Type string
	Data struct {
		IncidentID string `json:"incident_id"`
		Unreviewed int    `json:"unreviewed_transactions"`
		Verdict    string
		Open       int `json:"open_questions"`
		Skipped    int `json:"skipped_on_both_sides"`
		Delivery   struct{ Branch, Commit string }
	}
}

// verifiedWebhooks starts a receiver, and returns a function that waits for a type of message.
func verifiedWebhooks(t *testing.T, secret string) (url string, await func(kind string) webhookMessage) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	Succeed(t, err)
	messages := make(chan webhookMessage, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var message webhookMessage
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &message) != nil || strings.Contains(string(body), "_victim") {
			t.Errorf("this webhook is not signed, or names a customer: %s", body)
		}
		messages <- message
	}))
	t.Cleanup(receiver.Close)
	seen := map[string]webhookMessage{}
	return receiver.URL, func(kind string) webhookMessage {
		for seen[kind].Type == "" {
			message := <-messages
			if seen[message.Type] = message; message.Type == "incident.failed" {
				t.Fatalf("the incident failed while waiting for %s", kind)
			}
		}
		defer delete(seen, kind)
		return seen[kind]
	}
}

func TestFromALogLineToABranchAndAWebhook(t *testing.T) {
	t.Parallel()
	dir := servertest.Folder(t, monitoredBank)
	sh := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false "$@"; }; `+script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	steal := func(seq int) {
		sh(fmt.Sprintf(`echo '{"seq":%d,"requester_id":"cust_thief","from_account":"acct_victim","to_account":"acct_thief","amount_cents":500,"status":201}' >>transfers.jsonl`, seq))
	}
	base := sh(`git init -q --bare -b main remote.git && cd clone && git init -q -b main && git add . && git commit -qm start &&
		sed 's/requester == owner/requester != ""/' pay.go >new && mv new pay.go && git commit -qam simplify && git push -q ../remote.git main && git rev-parse HEAD`)
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte("thirty-two bytes for this test.."))
	Succeed(t, os.WriteFile(filepath.Join(dir, "secret"), []byte(secret+"\n"), 0o600))
	url, await := verifiedWebhooks(t, secret)
	loaded, err := server.LoadConfig(filepath.Join(dir, "server.yaml"))
	Succeed(t, err)
	s := servertest.Start(t, func(cfg *server.Config) {
		cfg.Targets, cfg.Monitors = loaded.Targets, loaded.Monitors
		cfg.Webhooks = []server.WebhookConfig{{URL: url, SecretFile: filepath.Join(dir, "secret")}}
	})

	steal(1)
	id := await("incident.awaiting_approval").Data.IncidentID

	// A second theft, in a log that is rotated while the server is down, joins the same incident.
	s.Stop()
	steal(2)
	sh("mv transfers.jsonl transfers.jsonl.1 && touch transfers.jsonl")
	s.Restart()
	in := s.Until(id, func(in *pb.Incident) bool { return in.GetImpact().GetTransactions() > 1 })
	if in.GetImpact().GetAmountCents() != 1000 || sh("git -C remote.git for-each-ref --format='%(refname)'") != "refs/heads/main" {
		t.Fatalf("before approval, the impact is %v or a branch was pushed", in.GetImpact())
	}

	// The remote refuses at first, which delays the branch and does not touch the approval.
	sh("git -C remote.git branch -m main elsewhere && git -C remote.git symbolic-ref HEAD refs/heads/main")
	_, err = s.Client("approver", "reviewer").Approve(t.Context(), ApprovalOf(in))
	Succeed(t, err)
	await("incident.resolved")
	await("fix.delivery_failed")
	WantState(t, s.Get(id), pb.IncidentState_INCIDENT_STATE_RESOLVED)
	sh("git -C remote.git branch -m elsewhere main")
	_, err = s.Admin.RetryDeliveries(t.Context(), &pb.RetryDeliveriesRequest{IncidentId: id})
	Succeed(t, err)

	pushed := await("fix.delivered").Data.Delivery
	got := sh(fmt.Sprintf("cd remote.git && git rev-parse main %s^ %[1]s && git diff --name-only main~ %[1]s", pushed.Branch))
	if want := strings.Join([]string{base, base, pushed.Commit, "stranger_test.go"}, "\n"); got != want {
		t.Errorf("the remote has\n%s\nwant the check put back on the verified base, with the reproducer:\n%s", got, want)
	}

	steal(3)
	if late := await("incident.unreviewed_transactions").Data; late.IncidentID != id || late.Unreviewed != 1 {
		t.Errorf("after approval: %+v", late)
	}
	list, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	if Succeed(t, err); len(list.GetIncidents()) != 1 || s.Get(id).GetImpact().GetTransactions() != 2 {
		t.Errorf("incidents = %v", list.GetIncidents())
	}
}

func TestARuleThatIsRefusedStallsNoOtherAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := servertest.Folder(t, `
-- good/go.mod --
module example.com/good
-- broken/patchlane.yaml --
runner: cobol
-- accounts.csv --
id,owner_id
a,ann
-- log.csv --
id,requester_id,from_account,to_account,amount_cents,status
t1,eve,a,b,500,201
-- rules.yaml --
rules:
  - {id: A, title: Refused, when: 'true', target: broken}
  - {id: B, title: Raised, when: 'true', target: good}
-- server.yaml --
targets: {good: {path: good}, broken: {path: broken}}
monitors: [{log: log.csv, accounts: accounts.csv, rules: rules.yaml}]
`)
	loaded, err := server.LoadConfig(filepath.Join(dir, "server.yaml"))
	Succeed(t, err)
	s := servertest.Start(t, func(cfg *server.Config) { cfg.Targets, cfg.Monitors, cfg.Workers = loaded.Targets, loaded.Monitors, 0 })
	raised := func(target string, transactions int32) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); wait.For(t.Context(), 20*time.Millisecond) {
			list, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{Target: target})
			if Succeed(t, err); len(list.GetIncidents()) == 1 && s.Get(list.Incidents[0].Id).GetImpact().GetTransactions() == transactions {
				return
			}
		}
		t.Fatalf("%s has no incident with %d transactions", target, transactions)
	}
	raised("good", 1)
	log, err := os.ReadFile(filepath.Join(dir, "log.csv"))
	Succeed(t, err)
	Succeed(t, os.WriteFile(filepath.Join(dir, "next"), append(log, "t2,eve,a,b,700,201\n"...), 0o600))
	Succeed(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "log.csv")))
	raised("good", 2)

	s.Stop()
	Succeed(t, os.WriteFile(filepath.Join(dir, "broken", "patchlane.yaml"), []byte("runner: go\n"), 0o600))
	s.Restart()
	raised("broken", 2)
}
