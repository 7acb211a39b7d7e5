package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/servertest"
)

// BenchmarkHeadlineIncident has the toolchain's snapshots ready. A new base lacks the snapshot of its
// own test binaries. The cache is not the tests', which may be using such snapshots.
func BenchmarkHeadlineIncident(b *testing.B) {
	cache := bwraptest.CacheDir() + "-headline"
	p := e2e.StartProcess(b, storetest.SQLite(b), e2e.Settings{"cache_dir": cache})
	runHeadline(b, p)
	b.Run("new-base", func(b *testing.B) {
		timeHeadline(b, p, func() {
			built, err := filepath.Glob(filepath.Join(cache, "*", "snapshots", sandbox.BriefPrefix+"*"))
			if e2e.Succeed(b, err); len(built) == 0 {
				b.Fatal("the base left no snapshot to remove")
			}
			for _, snapshot := range built {
				e2e.Succeed(b, os.RemoveAll(snapshot))
			}
		})
	})
	b.Run("base-seen-before", func(b *testing.B) { timeHeadline(b, p, func() {}) })
}

func runHeadline(b *testing.B, p *e2e.Process) *pb.Incident {
	raised, err := p.Admin.TriggerIncident(b.Context(), e2e.HeadlineRequest())
	e2e.Succeed(b, err)
	in, err := p.Admin.Wait(b.Context(), raised.GetIncident().GetId(), 0, func(*pb.Event) {})
	e2e.Succeed(b, err)
	e2e.WantState(b, in, incident.AwaitingApproval)
	return in
}

// timeHeadline reports when each state was first reached.
func timeHeadline(b *testing.B, p *e2e.Process, prepare func()) {
	units := map[pb.IncidentState]string{incident.Patching: "reproduced-s", incident.Verifying: "patched-s", incident.AwaitingApproval: "verdict-s"}
	seconds, before := map[string]float64{}, usageOf(b, p)
	for b.Loop() {
		b.StopTimer()
		prepare()
		b.StartTimer()
		in := runHeadline(b, p)
		for state, unit := range units {
			first := slices.IndexFunc(in.GetStages(), func(stage *pb.Stage) bool { return stage.GetState() == state })
			seconds[unit] += in.GetStages()[first].GetStartTime().AsTime().Sub(in.GetCreateTime().AsTime()).Seconds()
		}
	}
	seconds["server-cpu-s"] = (usageOf(b, p).cpu - before.cpu).Seconds()
	for unit, total := range seconds {
		b.ReportMetric(total/float64(b.N), unit)
	}
}

// BenchmarkTriggerWith32Callers has the default workers and limits, and starts once the workers are busy.
func BenchmarkTriggerWith32Callers(b *testing.B) {
	span := func() *pb.TriggerIncidentRequest { return e2e.FindingRequest("", e2e.SpanFinding("")) }
	for _, load := range []struct {
		name     string
		request  func() *pb.TriggerIncidentRequest
		database func(testing.TB) string
		inGit    bool
	}{
		{"scenario", e2e.HeadlineRequest, storetest.SQLite, false},
		{"finding", span, storetest.SQLite, false},
		{"finding-in-git", span, storetest.SQLite, true},
		{"finding-on-postgres", span, storetest.Postgres, false},
	} {
		for _, way := range []string{"gRPC", "JSON"} {
			b.Run(load.name+"/"+way, func(b *testing.B) {
				dir := servertest.Folder(b, e2e.SpanModule)
				if load.inGit {
					commitAll(b, dir)
				}
				p := e2e.StartProcess(b, load.database(b), e2e.Settings{"examples": verify.DefaultExamples, "targets": e2e.OneTarget("span", dir)})
				send := newCaller(b, p.Server, "reporter").ways()[way]
				var last *pb.TriggerIncidentResponse
				for range p.Config.Workers {
					var err error
					last, err = p.Admin.TriggerIncident(b.Context(), load.request())
					e2e.Succeed(b, err)
				}
				p.Until(last.GetIncident().GetId(), func(in *pb.Incident) bool { return in.GetState() != incident.Queued })
				inParallel(b, 32, func() error {
					request := load.request()
					request.RequestId = uuid.NewString()
					return send(request)
				})
			})
		}
	}
}

func inParallel(b *testing.B, callers int, call func() error) {
	e2e.Succeed(b, call())
	var took latencies
	var group sync.WaitGroup
	calls := make(chan struct{})
	for range callers {
		group.Go(func() {
			for range calls {
				start := time.Now()
				if err := call(); err != nil {
					b.Error(err)
				}
				took.since(start)
			}
		})
	}
	start := time.Now()
	for b.Loop() {
		calls <- struct{}{}
	}
	close(calls)
	group.Wait()
	took.report(b)
	b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "calls/s")
}

// The events are written through a second connection, as another node's would be.
func BenchmarkTimelineWith1000Watchers(b *testing.B) {
	const watchers = 1000
	database := storetest.SQLite(b)
	s := e2e.StartProcess(b, database, e2e.Settings{"workers": 0, "limits": noLimits})
	id, writer := s.Trigger(e2e.SpanFinding("")), storetest.Open(b, database)
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	var took latencies
	var arrived sync.WaitGroup
	arrived.Add(watchers)
	for range watchers {
		go func() {
			for event, err := range s.Admin.Timeline(ctx, id, 0) {
				if err != nil {
					return
				}
				if event.GetSequence() > 1 {
					took.since(event.GetTime().AsTime())
				}
				arrived.Done()
			}
		}()
	}
	arrived.Wait()
	for b.Loop() {
		arrived.Add(watchers)
		e2e.Succeed(b, writer.Write(ctx, func(tx *store.Tx) error {
			_, err := tx.UpdateBody(ctx, id, func(c *incident.Change) error {
				c.Emit(incident.Note("an event"))
				return nil
			})
			return err
		}))
		arrived.Wait()
	}
	took.report(b)
}

// Nearly all the incidents have one target, state and severity, which is the hardest case for an index.
func BenchmarkReadsOf100000Incidents(b *testing.B) {
	database := storetest.SQLite(b)
	writer := storetest.Open(b, database)
	var ids []string
	for range 100 {
		e2e.Succeed(b, writer.Write(b.Context(), func(tx *store.Tx) error {
			for range 1000 {
				ids = append(ids, uuid.Must(uuid.NewV7()).String())
				finding := &pb.Finding{Target: "busy", Title: "A finding", Description: strings.Repeat("words ", 100)}
				if len(ids)%5000 == 0 {
					finding.Target = "quiet"
				}
				change, err := incident.Raise(&pb.Incident{Id: ids[len(ids)-1], Finding: finding}, time.Now())
				e2e.Succeed(b, err, change.Cancel("lead", ""), tx.Create(b.Context(), change, store.Job{ID: 1}))
			}
			return nil
		}))
	}
	s := e2e.StartProcess(b, database, e2e.Settings{"workers": 0, "limits": noLimits}).Server
	token := s.Token("viewer", "watcher")
	for _, call := range []struct{ name, method, body string }{
		{"Get", "GetIncident", `{"incident_id":"` + ids[len(ids)/2] + `"}`},
		{"List", "ListIncidents", `{"awaiting_first":true}`},
		{"ListBusyTarget", "ListIncidents", `{"target":"busy","awaiting_first":true}`},
		{"ListQuietTarget", "ListIncidents", `{"target":"quiet","states":["INCIDENT_STATE_CANCELLED"]}`},
		{"ListRareState", "ListIncidents", `{"target":"busy","severity":"SEVERITY_MEDIUM","states":["INCIDENT_STATE_UNFIXED"]}`},
		{"ListRareSeverity", "ListIncidents", `{"target":"busy","severity":"SEVERITY_LOW","awaiting_first":true}`},
		{"ListSeveralStates", "ListIncidents", `{"states":["INCIDENT_STATE_CANCELLED","INCIDENT_STATE_UNFIXED"]}`},
	} {
		b.Run(call.name, func(b *testing.B) {
			var took latencies
			for b.Loop() {
				start := time.Now()
				if answer := e2e.PostJSON(b, s, token, call.method, call.body); strings.HasPrefix(answer, `{"code"`) {
					b.Fatal(answer)
				}
				took.since(start)
			}
			took.report(b)
		})
	}
}
