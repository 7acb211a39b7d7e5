package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

var (
	crashRounds = flag.Int("crash.rounds", 4, "how many times the crash test kills the server")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of the moments at which it does")
)

// acknowledged is what a server has promised to keep.
type acknowledged struct {
	triggers  []string
	approvals map[string]bool
}

// load keeps a few incidents going and approves those that are ready, until ctx is done.
func (a *acknowledged) load(ctx context.Context, reporter, approver *client.Client) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		open, err := approver.ListIncidents(ctx, &pb.ListIncidentsRequest{Target: "span", States: []pb.IncidentState{
			incident.Queued, incident.Reproducing, incident.Patching, incident.Verifying, incident.AwaitingApproval,
		}})
		if err != nil {
			continue
		}
		if len(open.GetIncidents()) < 3 {
			patch := []string{spanFix, ""}[len(a.triggers)%2]
			if raised, err := reporter.TriggerIncident(ctx, FindingRequest("", SpanFinding(patch))); err == nil {
				a.triggers = append(a.triggers, raised.GetIncident().GetId())
			}
		}
		for _, summary := range open.GetIncidents() {
			if in, err := approver.Incident(ctx, summary.GetId()); err == nil && in.GetState() == incident.AwaitingApproval {
				_, err := approver.Approve(ctx, ApprovalOf(in))
				a.approvals[in.GetId()] = err == nil
			}
		}
	}
}

func wantVerifiedOnce(t *testing.T, s *servertest.Server, id string) *pb.Incident {
	t.Helper()
	s.Wait(id)
	in := s.Until(id, sandboxesGone)
	patches := 0
	for _, attempt := range in.GetAttempts() {
		if attempt.GetPatch() != nil {
			patches++
		}
	}
	if in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_VERIFIED || patches > int(in.GetRun()) {
		t.Errorf("incident %s is %s after %d patches: %s", id, in.GetState(), patches, in.GetOutcome().GetReason())
	}
	wantWholeTimeline(t, s.Admin, in)
	return in
}

// resumptions returns when an incident was picked up after an interruption.
func resumptions(t *testing.T, c *client.Client, id string) (times []time.Time) {
	for event, err := range c.Events(t.Context(), &pb.ListEventsRequest{IncidentId: id}) {
		if Succeed(t, err); strings.HasPrefix(event.GetSummary(), "Resuming") {
			times = append(times, event.GetTime().AsTime())
		}
	}
	return times
}

func TestCrashesLoseNothing(t *testing.T) {
	t.Parallel()
	doomed := deletions{servertest.Folder(t, SpanModule), map[string]bool{}, map[string]bool{}}
	targets := Settings{"span": Settings{"path": servertest.Folder(t, SpanModule)}, "doomed": Settings{"path": doomed.dir}}
	p := StartProcess(t, storetest.SQLite(t), Settings{"targets": targets})
	wantVerifiedOnce(t, p.Server, p.Trigger(SpanFinding(spanFix))) // Warms the snapshots.
	reporter, approver, admin := p.Token("reporter", "scanner"), p.Token("approver", "lead"), p.Token("admin", "privacy")
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	promised := acknowledged{approvals: map[string]bool{}}
	var starts []time.Time
	for range *crashRounds {
		ctx, cancel := context.WithCancel(t.Context())
		var load sync.WaitGroup
		load.Go(func() { promised.load(ctx, servertest.Dial(t, p.URL, reporter), servertest.Dial(t, p.URL, approver)) })
		load.Go(func() { doomed.load(ctx, t, servertest.Dial(t, p.URL, admin)) })
		time.Sleep(time.Duration(random.Int64N(int64(4 * time.Second))))
		p.Kill()
		cancel()
		load.Wait()
		starts = append(starts, time.Now())
		p.Start()
	}

	var delays []time.Duration
	capped := 0
	for _, id := range promised.triggers {
		// On a slow machine, kills this frequent can reach the cap that guards against crash loops.
		if strings.Contains(p.Wait(id).GetOutcome().GetReason(), "interrupted 20 times") {
			_, err := p.Admin.RetryIncident(t.Context(), &pb.RetryIncidentRequest{IncidentId: id})
			Succeed(t, err)
			capped++
		}
		if in := wantVerifiedOnce(t, p.Server, id); promised.approvals[id] && in.GetState() != incident.Resolved {
			t.Errorf("the approval of %s was lost", id)
		}
		for _, resumed := range resumptions(t, p.Admin, id) {
			next, _ := slices.BinarySearchFunc(starts, resumed, time.Time.Compare)
			delays = append(delays, resumed.Sub(starts[next-1]))
		}
	}
	if len(delays) == 0 {
		t.Fatal("no kill interrupted a run")
	}
	deleted := doomed.check(t, p)
	t.Logf("%d kills, %d triggers, %d approvals, %d deletions, %d resumptions, the slowest %s after its restart, %d at the cap",
		*crashRounds, len(promised.triggers), len(promised.approvals), deleted, len(delays), slices.Max(delays).Round(time.Millisecond), capped)
}

// slowFinding has a reproducer that lasts long enough for a fault to find it running.
func slowFinding() *pb.Finding {
	finding := SpanFinding(spanFix)
	finding.Reproducer = FailingTests("TestSlowly")
	finding.Reproducer.Files = []*pb.File{{Path: "slow_test.go", Content: []byte(`package span

import ("testing"; "time")

func TestSlowly(t *testing.T) { time.Sleep(300 * time.Millisecond); TestUpperEnd(t) }
`)}}
	return finding
}

func hasSandbox(in *pb.Incident) bool { return len(in.GetSandboxes()) > 0 }

func TestThreeNodesWithOneKilledAndOnePaused(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	var nodes []*Process
	for range 3 {
		nodes = append(nodes, StartProcess(t, database, Settings{"workers": 1}))
	}
	killed, paused, survivor := nodes[0], nodes[1], nodes[2]
	var ids []string
	for _, node := range nodes {
		ids = append(ids, node.Trigger(slowFinding()))
	}
	for _, id := range ids {
		survivor.Until(id, hasSandbox)
	}
	paused.signal(syscall.SIGSTOP)
	killed.Kill()
	fault := time.Now()

	finished := map[string]*pb.Incident{}
	var moves []time.Time
	for _, id := range ids {
		finished[id] = wantVerifiedOnce(t, survivor.Server, id)
		moves = append(moves, resumptions(t, survivor.Admin, id)...)
	}
	if len(moves) < 2 {
		t.Fatalf("%d incidents moved, not 2", len(moves))
	}
	t.Logf("the first moved after %s", slices.MinFunc(moves, time.Time.Compare).Sub(fault).Round(time.Millisecond))

	paused.signal(syscall.SIGCONT)
	var bundles []string
	for _, node := range []*Process{paused, survivor} {
		bundle, err := node.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: ids[0]})
		Succeed(t, err)
		bundles = append(bundles, bundle.GetSha256())
	}
	if bundles[0] != bundles[1] {
		t.Error("two nodes give different signed bundles")
	}
	paused.signal(syscall.SIGTERM)
	Succeed(t, paused.Cmd.Wait())
	for id, before := range finished {
		if after := survivor.Get(id); after.GetLastSequence() != before.GetLastSequence() {
			t.Errorf("the paused node wrote to %s after it woke", id)
		}
	}
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	p := StartProcess(t, storetest.SQLite(t), Settings{"drain": "10m"})
	id := p.Trigger(slowFinding())
	p.Until(id, hasSandbox)
	p.signal(syscall.SIGTERM)
	Succeed(t, p.Cmd.Wait())
	p.Start()
	if wantVerifiedOnce(t, p.Server, id); len(resumptions(t, p.Admin, id)) > 0 {
		t.Error("the run was interrupted")
	}
}

func TestLostDatabaseConnectionsOnlyDelayARun(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	p := StartProcess(t, database, nil)
	id := p.Trigger(slowFinding())
	p.Until(id, hasSandbox)
	conn, err := pgx.Connect(t.Context(), database)
	Succeed(t, err)
	defer conn.Close(t.Context())
	for range 50 {
		_, err := conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
		Succeed(t, err)
		time.Sleep(20 * time.Millisecond)
	}
	wantVerifiedOnce(t, p.Server, id)
}

func TestADiskThatTakesNoWritesIsNeverAVerdict(t *testing.T) {
	t.Parallel()
	p := StartProcess(t, storetest.SQLite(t), nil)
	limitFiles := func(size uint64) {
		Succeed(t, unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	id := p.Trigger(slowFinding())
	p.Until(id, func(in *pb.Incident) bool { return in.GetPatch() != nil })
	limitFiles(0)
	_, err := p.Admin.TriggerIncident(t.Context(), FindingRequest("", SpanFinding(spanFix)))
	wantRefusal(t, err, codes.Unavailable, "database")
	limitFiles(unix.RLIM_INFINITY)
	if in := p.Wait(id); in.GetState() != incident.AwaitingApproval && in.GetState() != incident.Inconclusive {
		t.Errorf("%s: %s", in.GetState(), in.GetOutcome().GetReason())
	}
}

func TestAnyNodeServesAnIncidentsTools(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	front, _ := StartProcess(t, database, Settings{"workers": 0}), StartProcess(t, database, nil)
	id := front.Trigger(SpanFinding(""), "external")
	front.Until(id, func(in *pb.Incident) bool { return len(in.GetSeats()) > 0 })
	connection, err := front.Admin.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	Succeed(t, err)
	call := func(path string) httpAnswer {
		return CallHTTP(t, "POST", front.URL+path,
			fmt.Append(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sandbox_read_file","arguments":{"path":"span.go"}}}`),
			"Authorization", "Bearer "+connection.GetToken(), "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	}
	if got := call(connection.GetMcpPath()); !strings.Contains(got.Body, "func Contains") {
		t.Errorf("got %v", got)
	}
	if got := call("/mcp/" + front.Trigger(SpanFinding(""), "external")); got.status != 403 {
		t.Errorf("another incident's tools gave %v", got)
	}
}
