package server_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

// latencies reports percentiles, which a mean would hide.
type latencies struct {
	mu  sync.Mutex
	all []time.Duration
}

func (l *latencies) since(start time.Time) {
	took := time.Since(start)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, took)
}

func (l *latencies) report(b *testing.B) {
	slices.Sort(l.all)
	b.ReportMetric(l.all[len(l.all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(l.all[len(l.all)*99/100].Seconds()*1000, "p99-ms")
}

func unlimited(cfg *server.Config) {
	cfg.Workers, cfg.Limits.Queued, cfg.Limits.CallsPerSecond = 0, 1<<30, 1<<30
}

func BenchmarkHeadlineIncident(b *testing.B) {
	s := servertest.Start(b, nil)
	run := func() *pb.Incident {
		raised, err := s.Admin.TriggerIncident(b.Context(), headlineRequest())
		succeed(b, err)
		in, err := s.Admin.Wait(b.Context(), raised.GetIncident().GetId(), 0, func(*pb.Event) {})
		succeed(b, err)
		wantState(b, in, incident.AwaitingApproval)
		return in
	}
	run()
	reached := map[pb.IncidentState]time.Duration{}
	for b.Loop() {
		in := run()
		for _, stage := range in.GetStages() {
			reached[stage.GetState()] += stage.GetStartTime().AsTime().Sub(in.GetCreateTime().AsTime())
		}
	}
	for state, unit := range map[pb.IncidentState]string{incident.Patching: "reproduced-s", incident.Verifying: "patched-s", incident.AwaitingApproval: "verdict-s"} {
		b.ReportMetric(reached[state].Seconds()/float64(b.N), unit)
	}
}

func BenchmarkTriggerWith32Callers(b *testing.B) {
	for _, name := range []string{"scenario/gRPC", "scenario/JSON", "finding/gRPC"} {
		b.Run(name, func(b *testing.B) {
			s := servertest.Start(b, withSpan(b, unlimited))
			token := s.Token("reporter", "scanner")
			trigger := func() error {
				request := headlineRequest()
				switch name {
				case "scenario/JSON":
					body := fmt.Sprintf(`{"request_id":%q,"scenario":{"bugs":[{"case_id":"ownership-check"}]}}`, rand.Text())
					if answer := postJSON(b, s, token, "TriggerIncident", body); !strings.HasPrefix(answer, `{"incident"`) {
						return fmt.Errorf("got %s", answer)
					}
					return nil
				case "finding/gRPC":
					request = findingRequest("", spanFinding(""))
				}
				_, err := s.Admin.TriggerIncident(b.Context(), request)
				return err
			}
			succeed(b, trigger())
			var took latencies
			var callers sync.WaitGroup
			calls := make(chan struct{})
			for range 32 {
				callers.Go(func() {
					for range calls {
						start := time.Now()
						if err := trigger(); err != nil {
							b.Error(err)
						}
						took.since(start)
					}
				})
			}
			for b.Loop() {
				calls <- struct{}{}
			}
			close(calls)
			callers.Wait()
			took.report(b)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "triggers/s")
		})
	}
}

// The events are written through a second connection, as another node's would be.
func BenchmarkTimelineWith1000Watchers(b *testing.B) {
	const watchers = 1000
	database := storetest.SQLite(b)
	s := servertest.Start(b, withSpan(b, unlimited, func(cfg *server.Config) { cfg.Database = database }))
	id, writer := s.Trigger(spanFinding("")), storetest.Open(b, database)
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
		succeed(b, writer.Write(ctx, func(tx *store.Tx) error {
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

func BenchmarkReadsOf100000Incidents(b *testing.B) {
	database := storetest.SQLite(b)
	writer := storetest.Open(b, database)
	var ids []string
	for range 100 {
		succeed(b, writer.Write(b.Context(), func(tx *store.Tx) error {
			for range 1000 {
				ids = append(ids, uuid.Must(uuid.NewV7()).String())
				finding := &pb.Finding{Target: fmt.Sprint("target-", len(ids)%20), Title: "A finding", Description: strings.Repeat("words ", 100)}
				change, err := incident.Raise(&pb.Incident{Id: ids[len(ids)-1], Finding: finding}, time.Now())
				succeed(b, err, change.Cancel("lead", ""), tx.Create(b.Context(), change, store.Job{ID: 1}))
			}
			return nil
		}))
	}
	s := servertest.Start(b, func(cfg *server.Config) { unlimited(cfg); cfg.Database = database })
	token := s.Token("viewer", "watcher")
	for name, call := range map[string][2]string{
		"Get":                {"GetIncident", `{"incident_id":"` + ids[len(ids)/2] + `"}`},
		"List":               {"ListIncidents", `{"awaiting_first":true}`},
		"ListByTarget":       {"ListIncidents", `{"target":"target-3"}`},
		"ListWithNoMatch":    {"ListIncidents", `{"severity":"SEVERITY_LOW"}`},
		"ListOfSeveralState": {"ListIncidents", `{"states":["INCIDENT_STATE_CANCELLED","INCIDENT_STATE_UNFIXED"]}`},
	} {
		b.Run(name, func(b *testing.B) {
			var took latencies
			for b.Loop() {
				start := time.Now()
				if answer := postJSON(b, s, token, call[0], call[1]); strings.HasPrefix(answer, `{"code"`) {
					b.Fatal(answer)
				}
				took.since(start)
			}
			took.report(b)
		})
	}
}
