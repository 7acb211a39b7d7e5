package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

// What a world of scale 1 holds.
const (
	worldFiles        = 200
	worldTransactions = 500
	worldPatchLines   = 50
	worldEvents       = 120
	worldIncidents    = 1000
	worldPage         = 50
)

// world is a running server whose inputs all grow with one scale.
type world struct {
	*e2e.Process
	b     *testing.B
	scale int
	store *store.Store
	// dir is the target, a git repository. scratch is for output.
	dir, scratch string

	finding     *pb.Finding
	findingFile string
	// verified awaits approval. ended is a resolved incident with a long timeline.
	verified *pb.Incident
	ended    string
}

func newWorld(b *testing.B, scale int) *world {
	w := &world{b: b, scale: scale, dir: servertest.Folder(b, e2e.CounterProject), scratch: b.TempDir()}
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(n int, prefix string) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, "%sentry_%d() { echo \"account %d owes %d\"; }\n", prefix, random.IntN(1e6), random.IntN(1e4), random.IntN(1e4))
		}
		return text.String()
	}
	for n := range worldFiles * scale {
		name := filepath.Join(w.dir, fmt.Sprintf("lib/part%d/file%d.sh", n/20, n))
		e2e.Succeed(b, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(lines(100, "")), 0o600))
	}
	commitAll(b, w.dir)

	added := worldPatchLines * scale
	w.finding = e2e.CounterFinding(fmt.Sprintf("%s--- /dev/null\n+++ b/lib/added.sh\n@@ -0,0 +1,%d @@\n%s", e2e.CounterFix, added, lines(added, "+")))
	for n := range worldTransactions * scale {
		w.finding.Transactions = append(w.finding.Transactions, &pb.Transaction{
			Id: fmt.Sprint("tx-", n), Time: timestamppb.Now(), CustomerId: fmt.Sprint("customer-", n/3), AmountCents: 1 + random.Int64N(1e5),
			FromAccount: fmt.Sprint("from-", n/3), ToAccount: "to-1", Reason: "The requester does not own the account.",
		})
	}
	w.findingFile = filepath.Join(w.scratch, "finding.json")
	encoded, err := protojson.Marshal(w.finding)
	e2e.Succeed(b, err, os.WriteFile(w.findingFile, encoded, 0o600))

	database := storetest.SQLite(b)
	w.Process = e2e.StartProcess(b, database, e2e.Settings{
		"limits": noLimits, "targets": e2e.OneTarget("counter", w.dir), "engineers": e2e.Settings{"ceilings": e2e.Settings{"tool_calls": 1 << 30}},
	})
	w.store, w.verified = storetest.Open(b, database), w.Wait(w.Trigger(w.finding))
	e2e.WantState(b, w.verified, incident.AwaitingApproval)
	w.fill(lines(10, ""))
	return w
}

// fill adds the incidents that lists page through, and the long timeline.
func (w *world) fill(output string) {
	ctx := w.b.Context()
	for range worldIncidents * w.scale {
		w.add(&pb.Incident{State: incident.Cancelled, Finding: e2e.CounterFinding("")})
	}
	w.ended = w.copy(incident.Resolved).GetId()
	e2e.Succeed(w.b, w.store.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.UpdateBody(ctx, w.ended, func(c *incident.Change) error {
			for range worldEvents * w.scale {
				c.Emit(&pb.Event{Summary: "green: sh tests/run.sh (exit 0)", Detail: &pb.Event_CommandRan{
					CommandRan: &pb.CommandRan{Command: []string{"sh", "tests/run.sh"}, Output: output},
				}})
			}
			return nil
		})
		return err
	}))
}

// copy stores the verified incident again in a state, for a call that can be made only once.
func (w *world) copy(state pb.IncidentState) *pb.Incident {
	in := proto.CloneOf(w.verified)
	in.State = state
	return w.add(in)
}

func (w *world) add(in *pb.Incident) *pb.Incident {
	in.Id, in.CreateTime, in.LastSequence = uuid.NewString(), timestamppb.Now(), 0
	change := incident.Edit(in, time.Now())
	change.FindingEdited = true
	e2e.Succeed(w.b, change.Relist(), w.store.Write(w.b.Context(), func(tx *store.Tx) error { return tx.Create(w.b.Context(), change, store.Job{}) }))
	return in
}

// stopWorkers keeps what a benchmark raises or retries from running beside it.
func (w *world) stopWorkers() {
	w.Kill()
	w.Settings["workers"] = 0
	w.Start()
}

func (w *world) newFile() string { return filepath.Join(w.scratch, uuid.NewString()) }
