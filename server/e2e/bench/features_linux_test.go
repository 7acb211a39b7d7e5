package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/internal/incident"
)

// use is one use of a feature: as a request, as a command, as a tool call, and as the line of shell that
// does the same job plainly in the target's folder. Each may be absent.
type use struct {
	request   proto.Message
	command   []string
	tool      string
	arguments map[string]any
	baseline  string
}

type feature struct {
	name string
	// prepare is called before each use, and is not timed.
	prepare func(w *world) use
}

func words(all ...string) []string { return all }

var toolFeatures = []feature{
	{"ReadFile", func(*world) use {
		return use{tool: "sandbox_read_file", arguments: e2e.Settings{"path": "lib/part0/file0.sh"}, baseline: "cat lib/part0/file0.sh"}
	}},
	{"ListFiles", func(*world) use { return use{tool: "sandbox_list_files", baseline: "git ls-files"} }},
	{"Search", func(*world) use {
		return use{tool: "sandbox_search", arguments: e2e.Settings{"pattern": `account 12+ owes`}, baseline: "grep -rnE 'account 12+ owes' lib"}
	}},
	{"WriteFile", func(*world) use {
		return use{tool: "sandbox_write_file", arguments: e2e.Settings{"path": "notes.txt", "content": uuid.NewString()}}
	}},
	{"Exec", func(*world) use {
		return use{tool: "sandbox_exec", arguments: e2e.Settings{"command": ":"}, baseline: ":"}
	}},
}

var callFeatures = []feature{
	{"GetCaller", func(*world) use { return use{request: &pb.GetCallerRequest{}} }},
	{"Trigger", func(w *world) use {
		return use{request: e2e.FindingRequest("", w.finding), command: words("trigger", w.findingFile), baseline: "git ls-files -z | xargs -0 sha256sum"}
	}},
	{"Get", func(w *world) use {
		return use{request: &pb.GetIncidentRequest{IncidentId: w.verified.GetId()}, command: words("show", w.verified.GetId())}
	}},
	{"List", func(w *world) use {
		size := worldPage * w.scale
		return use{request: &pb.ListIncidentsRequest{PageSize: int32(size), AwaitingFirst: true}, command: words("list", "--limit", strconv.Itoa(size))}
	}},
	{"ListEvents", func(w *world) use {
		return use{request: &pb.ListEventsRequest{IncidentId: w.ended, PageSize: int32(worldPage * w.scale)}}
	}},
	{"Timeline", func(w *world) use {
		return use{request: &pb.StreamTimelineRequest{IncidentId: w.ended}, command: words("watch", "--verbose", w.ended)}
	}},
	{"Bundle", func(w *world) use {
		id := w.verified.GetId()
		return use{request: &pb.GetEvidenceRequest{IncidentId: id}, command: words("show", id, "--bundle", "-"), baseline: "tar --exclude .git -cz ."}
	}},
	{"Reversals", func(w *world) use {
		id := w.verified.GetId()
		return use{request: &pb.GetEvidenceRequest{IncidentId: id, Part: pb.EvidencePart_EVIDENCE_PART_REVERSALS}, command: words("show", id, "--reversals", "-")}
	}},
	{"Approve", func(w *world) use {
		in := w.copy(incident.AwaitingApproval)
		return use{request: e2e.ApprovalOf(in), command: words("approve", in.GetId())}
	}},
	{"Reject", func(w *world) use {
		in := w.copy(incident.AwaitingApproval)
		return use{request: e2e.RejectionOf(in), command: words("reject", in.GetId())}
	}},
	{"Cancel", func(w *world) use {
		id := w.copy(incident.AwaitingApproval).GetId()
		return use{request: &pb.CancelIncidentRequest{IncidentId: id}, command: words("cancel", id)}
	}},
	{"Retry", func(w *world) use {
		id := w.copy(incident.Unfixed).GetId()
		return use{request: &pb.RetryIncidentRequest{IncidentId: id}, command: words("retry", id)}
	}},
	{"CheckScenario", func(*world) use {
		bugs := []*pb.Bug{{CaseId: "ownership-check"}, {CaseId: "fee-quote"}, {CaseId: "history-leak"}}
		return use{request: &pb.CheckScenarioRequest{Scenario: &pb.Scenario{Bugs: bugs}}, command: words("scenario", "check", "ownership-check", "fee-quote", "history-leak")}
	}},
	{"ListCases", func(*world) use { return use{request: &pb.ListCasesRequest{}, command: words("scenario", "list")} }},
	{"CreateToken", func(*world) use { return use{command: words("token", "create", uuid.NewString(), "--role", "viewer")} }},
}

var backupFeature = feature{"Backup", func(w *world) use {
	copied := w.newFile()
	return use{command: words("backup", w.newFile()), baseline: fmt.Sprintf("cat '%s'* >'%s'; sync '%[2]s'", w.Config.Database, copied)}
}}

// BenchmarkFeatures gives the median time of each feature through each way of calling it, on the built
// binary, in a small world and in one ten times as large.
func BenchmarkFeatures(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint(scale, "x"), func(b *testing.B) {
			w := newWorld(b, scale)
			// The backup comes before the features that add to the database.
			w.measure(backupFeature, e2e.Agent{})
			finding := proto.CloneOf(w.finding)
			finding.CandidatePatch = nil
			engineer := e2e.ConnectAgent(b, w.Server, w.Trigger(finding, "external"))
			for _, f := range toolFeatures {
				w.measure(f, engineer)
			}
			w.stopWorkers()
			for _, f := range callFeatures {
				w.measure(f, e2e.Agent{})
			}
		})
	}
}

func (w *world) measure(f feature, engineer e2e.Agent) {
	w.b.Run(f.name, func(b *testing.B) {
		c, shape := newCaller(b, w.Server, "admin"), f.prepare(w)
		engineer.T = b
		ways := map[string]func(use) error{}
		for name, send := range c.ways() {
			if shape.request != nil {
				ways[name] = func(u use) error { return send(u.request) }
			}
		}
		if shape.command != nil {
			ways["CLI"] = func(u use) error { return c.overCLI(u.command) }
		}
		if shape.tool != "" {
			ways["MCP"] = func(u use) error {
				engineer.Use(u.tool, u.arguments) // It reports its own failure.
				return nil
			}
		}
		if shape.baseline != "" {
			ways["baseline"] = func(u use) error { return shell(w.dir, u.baseline) }
		}
		took := map[string]*latencies{}
		for name, way := range ways {
			e2e.Succeed(b, way(f.prepare(w)))
			took[name] = &latencies{}
		}
		for b.Loop() {
			for name, way := range ways {
				u := f.prepare(w)
				start := time.Now()
				e2e.Succeed(b, way(u))
				took[name].since(start)
			}
		}
		b.ReportMetric(0, "ns/op")
		for name, times := range took {
			b.ReportMetric(times.milliseconds(50), name+"-ms")
		}
	})
}
