package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/servertest"
)

const (
	modelKey        = "key-made-up-for-this-test"
	shopHeldOutTest = `package shop

import "testing"

func TestUnseenDiscount(t *testing.T) {
	if Total(5150, 150) != 5000 {
		t.Fatal("UNSEEN-MESSAGE")
	}
}
`
)

// shopServer is a server whose one target is the shop, with a scripted model if there is a script.
type shopServer struct {
	*servertest.Server
	t     *testing.T
	model *engineertest.Model
}

func startShop(t *testing.T, dir string, script engineertest.Script, configure ...func(*server.Config)) shopServer {
	s := shopServer{t: t, model: engineertest.NewModel(t, script)}
	s.Server = servertest.Start(t, func(cfg *server.Config) {
		cfg.Targets = map[string]server.TargetConfig{"shop": {Path: dir}}
		if script != nil {
			cfg.Engineers.Model = server.ModelConfig{URL: s.model.URL, Name: "scripted", Key: modelKey}
		}
		for _, apply := range configure {
			apply(cfg)
		}
	})
	return s
}

func failingShop(t *testing.T) string { return servertest.Folder(t, engineertest.FailingShop) }

func shopFinding(tests ...string) *pb.Finding {
	finding := &pb.Finding{Target: "shop", Title: "A discount raises the price"}
	if len(tests) > 0 {
		finding.Reproducer = &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: tests}}}
	}
	return finding
}

// fixedBy waits for an engineer's verified fix.
func (s shopServer) fixedBy(engineer, id string) *pb.Incident {
	s.t.Helper()
	in := s.Until(id, func(in *pb.Incident) bool { return in.GetState() == incident.AwaitingApproval })
	attempts := in.GetAttempts()
	if attempts[len(attempts)-1].GetEngineer() != engineer || !strings.Contains(in.GetPatch().GetDiff(), "+\treturn price - discount") {
		s.t.Fatalf("the attempts were %v", attempts)
	}
	return in
}

func (s shopServer) timeline(id string) string {
	s.t.Helper()
	response, err := s.Admin.ListEvents(s.t.Context(), &pb.ListEventsRequest{IncidentId: id, PageSize: 1000})
	if err != nil {
		s.t.Fatal(err)
	}
	return fmt.Sprint(response.GetEvents())
}

func TestHistoryRevertsARegressionByDefault(t *testing.T) {
	t.Parallel()
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", strings.Replace(engineertest.Shop, "price + discount", "price - discount", 1))
	guilty := repo.Commit("Break it", engineertest.Shop)
	repo.Write(engineertest.FailingShop)
	s := startShop(t, repo.Dir, nil)
	in := s.fixedBy("history", s.Trigger(shopFinding("TestDiscount")))
	if in.GetReport().GetRevertedCommit() != guilty || in.GetLeads()[0].GetCommit() != guilty {
		t.Errorf("it reports %v with the leads %v", in.GetReport(), in.GetLeads())
	}
}

func TestAModelFixesABugAndHearsOfNoCustomer(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"responses", "openai", "anthropic"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			script := engineertest.Steps(engineertest.Use("sandbox_read_file", "path", "price.go"), engineertest.Fix(), engineertest.Submit())
			s := startShop(t, failingShop(t), script, func(cfg *server.Config) { cfg.Engineers.Model.Protocol = protocol })
			finding := shopFinding("TestDiscount")
			finding.Transactions = []*pb.Transaction{{Id: "txn-7731", CustomerId: "cust-ingrid", FromAccount: "acct-5521", AmountCents: 918273}}
			finding.Description = "cust-ingrid was overcharged."
			finding.Evidence = []*pb.Exhibit{{Name: "log", Text: "checkout started\ntxn-7731 from acct-5521 of 918273\n"}}
			in := s.fixedBy("model", s.Trigger(finding))

			for _, private := range []string{"txn-7731", "cust-ingrid", "acct-5521", "918273"} {
				if strings.Contains(s.model.Heard(), private) {
					t.Errorf("the model heard of %s", private)
				}
			}
			first := s.model.Requests()[0]
			if !strings.Contains(first.Body, "checkout started") || (first.Header.Get("Anthropic-Version") != "") != (protocol == "anthropic") {
				t.Errorf("it was asked %+v", first)
			}
			if spend := in.GetSpend(); spend.GetTurns() != 3 || spend.GetToolCalls() != 3 || !spend.GetCostUnknown() {
				t.Errorf("the spend is %v", spend)
			}
			if timeline := s.timeline(in.GetId()); !strings.Contains(timeline, "sandbox_edit_file price.go") || strings.Contains(timeline, modelKey) {
				t.Error(timeline)
			}
		})
	}
}

func TestModelRolesTakeAFindingWithNoTestToAnIndependentVerdict(t *testing.T) {
	t.Parallel()
	use, steps := engineertest.Use, engineertest.Steps
	s := startShop(t, servertest.Folder(t, engineertest.Shop), func(r engineertest.Request) engineertest.Answer {
		switch {
		case slices.Contains(r.Tools, "submit_reproducer"):
			return steps(use("sandbox_write_file", "path", "discount_test.go", "content", engineertest.DiscountTest),
				use("submit_reproducer", "tests", []string{"TestDiscount"}))(r)
		case slices.Contains(r.Tools, "submit_held_out_tests"):
			return steps(use("sandbox_write_file", "path", "unseen_test.go", "content", shopHeldOutTest),
				use("submit_held_out_tests", "tests", []string{"TestUnseenDiscount"}))(r)
		case strings.Contains(r.Body, "UNSEEN"):
			t.Errorf("another role saw the held-out test: %s", r.Body)
		case len(r.Tools) == 0:
			return engineertest.Answer{Text: "Reject this patch."}
		}
		return steps(use("sandbox_exec", "command", "cat *.go"), engineertest.Fix(), engineertest.Submit())(r)
	}, func(cfg *server.Config) {
		cfg.Engineers.HeldOut, cfg.Engineers.Review = &server.ModelConfig{}, &server.ModelConfig{Name: "second"}
	})
	in := s.fixedBy("model", s.Trigger(shopFinding()))
	if in.GetReproduction().GetAuthor() != "model" || in.GetVerification().GetStrength() != pb.Strength_STRENGTH_INDEPENDENT || in.GetAdvisoryReview() != "Reject this patch." {
		t.Errorf("the reproducer is by %q, the strength %s, the review %q", in.GetReproduction().GetAuthor(), in.GetVerification().GetStrength(), in.GetAdvisoryReview())
	}
	var seats []string
	for _, seat := range in.GetSeats() {
		seats = append(seats, seat.GetRole()+"="+seat.GetModel())
	}
	if got := strings.Join(seats, " "); got != "reproducer=scripted held-out=scripted patch=scripted review=second" {
		t.Errorf("the seats are %s", got)
	}
	if strings.Contains(s.timeline(in.GetId()), "UNSEEN") {
		t.Error("the held-out test is on the timeline")
	}
}

func TestDroidFixesABug(t *testing.T) {
	t.Parallel()
	program := engineertest.Droid(t)
	if !engineertest.Offline(t) {
		return
	}
	script := engineertest.Steps(engineertest.Fix(), engineertest.Use("sandbox_run_tests"), engineertest.Submit(), engineertest.Answer{Text: "Done."})
	s := startShop(t, failingShop(t), engineertest.ForDroid(script), func(cfg *server.Config) { cfg.Engineers.Droid.Program = program })
	s.fixedBy("droid", s.Trigger(shopFinding("TestDiscount"), "droid"))
	if !strings.Contains(s.model.Heard(), "2 passed, 0 failed") {
		t.Error("Droid did not see its tests pass")
	}
}

func TestAnMCPClientWritesTheReproducerAndThenThePatch(t *testing.T) {
	t.Parallel()
	s := startShop(t, servertest.Folder(t, engineertest.Shop), nil)
	id := s.Trigger(shopFinding(), "external")
	author := s.Client("approver", "author")
	handed, err := author.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	if err != nil {
		t.Fatal(err)
	}
	use, agent := engineertest.Use, engineertest.Connect(t, s.URL+handed.GetMcpPath(), handed.GetToken())
	taskSays := func(want string) {
		t.Helper()
		task := "Call get_task again"
		for strings.Contains(task, "Call get_task again") {
			task = agent.Must(use("get_task"))
		}
		if !strings.Contains(task, want) {
			t.Fatalf("the task does not say %q:\n%s", want, task)
		}
	}
	taskSays("submit_reproducer")
	if state := s.Get(id).GetState(); state != incident.AwaitingReproducer {
		t.Errorf("the incident is %s", state)
	}
	agent.Must(use("sandbox_write_file", "path", "discount_test.go", "content", engineertest.DiscountTest), use("submit_reproducer", "tests", []string{"TestDiscount"}))
	taskSays("got 130, want 70")
	agent.Must(use("sandbox_edit_file", "path", "price.go", "old_text", "price + discount", "new_text", "70"), engineertest.Submit())
	taskSays("TestNoDiscount")
	agent.Must(engineertest.Fix(), engineertest.Submit())
	taskSays("A patch was verified")

	approval := ApprovalOf(s.fixedBy("external", id))
	_, byToken := servertest.Dial(t, s.URL, handed.GetToken()).Approve(t.Context(), approval)
	_, byAuthor := author.Approve(t.Context(), approval)
	for _, err := range []error{byToken, byAuthor} {
		if code := status.Code(err); code != codes.PermissionDenied && code != codes.Unauthenticated {
			t.Errorf("an approval by the patch's author gave %v", err)
		}
	}

	request, _ := http.NewRequest(http.MethodPost, s.URL+"/mcp/"+s.Trigger(shopFinding(), "external"), strings.NewReader("{}"))
	request.Header.Set("Authorization", "Bearer "+handed.GetToken())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		t.Errorf("another incident's tools answered %s", response.Status)
	}
}
