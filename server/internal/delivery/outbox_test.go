package delivery

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

const rawSecret = "a test secret of thirty-two bytes"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// receiver checks signatures from the specification's own description, not with the sender's library.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	answer func(http.ResponseWriter)
	ids    []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{answer: func(http.ResponseWriter) {}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		id, mac := request.Header.Get("webhook-id"), hmac.New(sha256.New, []byte(rawSecret))
		fmt.Fprintf(mac, "%s.%s.%s", id, request.Header.Get("webhook-timestamp"), must(io.ReadAll(request.Body)))
		if request.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || request.URL.Path != "/secret-path" {
			t.Errorf("a request to %s has a bad signature or path", request.URL)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ids = append(r.ids, id)
		r.answer(w)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) answers(status int, header ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = func(w http.ResponseWriter) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

func (r *receiver) webhook(events ...string) *Webhook {
	return must(NewWebhook(r.URL+"/secret-path", "whsec_"+base64.StdEncoding.EncodeToString([]byte(rawSecret)), events, nil))
}

// bench is an outbox with a test to report to.
type bench struct {
	*Outbox
	t    *testing.T
	jobs *river.Client[*sql.Tx]
}

func newBench(t *testing.T, s *store.Store, hooks ...*Webhook) *bench {
	quiet := slog.New(slog.DiscardHandler)
	b := &bench{&Outbox{Store: s, Webhooks: hooks, Logger: quiet, QueueLogger: quiet}, t, must(river.NewClient(s.Driver(), &river.Config{}))}
	s.OnChange(b.OnChange)
	return b
}

// start sends until the test ends.
func (b *bench) start() {
	var running sync.WaitGroup
	running.Go(func() { must(0, b.Run(b.t.Context())) })
	b.t.Cleanup(running.Wait)
}

// settled returns the one job that waits for a later attempt, or nil, once none is due or running.
func (b *bench) settled() *rivertype.JobRow {
	for ; ; time.Sleep(5 * time.Millisecond) {
		open := must(b.jobs.JobList(b.t.Context(), river.NewJobListParams().States(
			rivertype.JobStateAvailable, rivertype.JobStateRunning, rivertype.JobStateScheduled))).Jobs
		if len(open) == 0 {
			return nil
		}
		if len(open) == 1 && open[0].State == rivertype.JobStateScheduled {
			return open[0]
		}
	}
}

// hurry makes every attempt that is left, without the pauses.
func (b *bench) hurry() {
	for job := b.settled(); job != nil; job = b.settled() {
		must(b.jobs.JobRetry(b.t.Context(), job.ID))
	}
}

// cancelled raises an incident and cancels it in one transaction, which ends with outcome.
func (b *bench) cancelled(outcome error) string {
	ctx, id := b.t.Context(), uuid.NewString()
	err := b.Store.Write(ctx, func(tx *store.Tx) error {
		must(0, tx.Create(ctx, must(incident.Raise(&pb.Incident{Id: id, Finding: &pb.Finding{Target: "shop"}}, time.Now())), store.Job{ID: 1}))
		must(tx.Update(ctx, id, func(c *incident.Change) error { return c.Cancel("someone", "") }))
		return outcome
	})
	if !errors.Is(err, outcome) {
		b.t.Fatal(err)
	}
	return id
}

func (b *bench) retry(id string) error {
	_, err := Retry(b.t.Context(), b.Store, "lead", id)
	return err
}

func (b *bench) want(id string, state pb.DeliveryState, attempts int, detail string) {
	b.t.Helper()
	list := must(b.Store.Incident(b.t.Context(), id)).Deliveries
	if len(list) != 1 || list[0].State != state || int(list[0].Attempts) != attempts || !strings.Contains(list[0].Detail, detail) ||
		strings.Contains(list[0].String(), "secret-path") {
		b.t.Fatalf("deliveries = %v; want one that is %s after %d attempts, with %q", list, state, attempts, detail)
	}
}

func TestAWebhookIsRetriedFailsVisiblyAndCanBeSentAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := newReceiver(t)
		b := newBench(t, s, r.webhook(), newReceiver(t).webhook(eventResolved))
		b.cancelled(errors.New("the transaction is rolled back"))
		id := b.cancelled(nil)
		b.want(id, pending, 0, "")

		r.answers(http.StatusServiceUnavailable, "Retry-After", "600")
		began := time.Now()
		b.start()
		if due := b.settled().ScheduledAt; due.Sub(began) < 599*time.Second {
			t.Errorf("the next attempt is at %s", due)
		}
		b.want(id, pending, 1, "503")
		r.answers(http.StatusTemporaryRedirect, "Location", "/elsewhere", "Retry-After", "600")
		b.hurry()
		b.want(id, failed, len(waits)+1, "307")

		r.answers(http.StatusGone)
		must(0, b.retry(id))
		b.settled()
		b.want(id, failed, len(waits)+2, "410")
		r.answers(http.StatusNoContent)
		must(0, b.retry(id))
		b.settled()
		b.want(id, delivered, len(waits)+3, "204")
		if ids := slices.Compact(r.ids); len(ids) != 1 || b.retry(id) == nil {
			t.Errorf("the receiver saw the ids %s, or a delivered webhook could be retried", ids)
		}
	})
}

func TestAnAttemptThatWasTakenOverCannotSettle(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		b := newBench(t, s, newReceiver(t).webhook())
		id := b.cancelled(nil)
		abandoned := must(s.AttemptParcel(t.Context(), must(s.Incident(t.Context(), id)).Deliveries[0].Id, 0))
		b.want(id, pending, 0, "")
		b.start()
		b.settled()
		must(0, b.settle(t.Context(), abandoned, outcome{state: failed, failure: errors.New("too late")}))
		b.want(id, delivered, 2, "200")
	})
}

// The released versions stored a delivery as a row alone, with the time of its next attempt.
func TestADeliveryStoredWithoutAJobIsSentWhenItIsDue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		b := newBench(t, s, newReceiver(t).webhook())
		due, later, tomorrow := b.cancelled(nil), b.cancelled(nil), time.Now().Add(24*time.Hour)
		must(0, s.Write(t.Context(), func(tx *store.Tx) error {
			must(tx.ExecContext(t.Context(), `DELETE FROM river_job`))
			must(tx.ExecContext(t.Context(), `UPDATE deliveries SET attempts = 11, due_at = $1 WHERE incident_id = $2`, tomorrow.UnixMicro(), later))
			return nil
		}))
		must(0, b.adopt(t.Context()))
		b.start()
		if job := b.settled(); job.ScheduledAt.Sub(tomorrow).Abs() > time.Second {
			t.Errorf("the later one is due at %s", job.ScheduledAt)
		}
		b.want(due, delivered, 1, "200")
		b.hurry()
		b.want(later, delivered, 12, "200")
	})
}

func TestSeveralNodesSendEachWebhookOnce(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		const incidents = 20
		r, arrived := newReceiver(t), make(chan struct{}, 10*incidents)
		r.answer = func(http.ResponseWriter) { arrived <- struct{}{} }
		var nodes []*bench
		for range 3 {
			nodes = append(nodes, newBench(t, storetest.Open(t, database), r.webhook()))
		}
		for range incidents {
			nodes[0].cancelled(nil)
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		for _, node := range nodes {
			running.Go(func() { must(0, node.Run(ctx)) })
		}
		for range incidents {
			<-arrived
		}
		stop()
		running.Wait()
		r.Close()
		if slices.Sort(r.ids); len(r.ids) != incidents || len(slices.Compact(r.ids)) != incidents {
			t.Errorf("the receiver saw %s", r.ids)
		}
	})
}

func TestBadWebhookSettings(t *testing.T) {
	good := base64.StdEncoding.EncodeToString([]byte(rawSecret))
	for want, c := range map[string][3]string{
		"url must": {"ftp://127.0.0.1/", good, eventFailed}, "the secret must": {"http://127.0.0.1/", "whsec_c2hvcnQ=", eventFailed}, "is none of": {"http://127.0.0.1/", good, "approved"},
	} {
		if _, err := NewWebhook(c[0], c[1], c[2:], nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}
