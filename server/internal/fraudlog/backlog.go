package fraudlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/incident"
)

const (
	// RetryInterval is how long a refused alert waits before it is offered again.
	RetryInterval = 30 * time.Second
	// maxHeld is how many transfers one rule's alert can keep, which is what one incident holds.
	maxHeld = 90_000
)

// Backlog keeps the alerts that were refused, so that the log's other rules go on and nothing is lost.
type Backlog struct {
	held    []*heldAlert
	changed bool
}

type heldAlert struct {
	*Alert
	seen map[incident.Mark]bool
	due  time.Time
}

// storedAlert is kept in the database, so later releases must keep reading it.
type storedAlert struct {
	Rule string `json:"rule"`
	When string `json:"when"`
	// Finding holds only the transactions.
	Finding []byte `json:"finding"`
}

// LoadBacklog reads what Changes returned. An alert is dropped if its rule has gone or has another
// condition, since new rules judge the log again.
func LoadBacklog(rules *Rules, stored []byte) (*Backlog, error) {
	var alerts []storedAlert
	if err := json.Unmarshal(stored, &alerts); err != nil && len(stored) > 0 {
		return nil, fmt.Errorf("the stored alerts cannot be read: %w", err)
	}
	b := &Backlog{}
	for _, alert := range alerts {
		finding := &pb.Finding{}
		if err := proto.Unmarshal(alert.Finding, finding); err != nil {
			return nil, fmt.Errorf("the stored alert of %s cannot be read: %w", alert.Rule, err)
		}
		if i := slices.IndexFunc(rules.Rules, func(r *Rule) bool { return r.ID == alert.Rule && r.When == alert.When }); i >= 0 {
			b.hold(rules.Rules[i], finding.Transactions)
		}
	}
	return b, nil
}

// Offer raises a batch's alerts, and the held ones that are due. raise returns refused for an alert
// that was turned down, which is then held and named among the batch's problems, and err for a
// failure that would stop any alert.
func (b *Backlog) Offer(batch *Batch, now time.Time, raise func(*Alert) (refused, err error)) error {
	for _, alert := range batch.Alerts {
		if b.find(alert.Rule) != nil {
			b.holdFrom(batch, alert)
			continue
		}
		refused, err := raise(alert)
		if err != nil {
			return err
		}
		if refused != nil {
			b.holdFrom(batch, alert).postpone(batch, now, refused)
		}
	}
	for _, held := range slices.Clone(b.held) {
		if now.Before(held.due) {
			continue
		}
		switch refused, err := raise(held.Alert); {
		case err != nil:
			return err
		case refused != nil:
			held.postpone(batch, now, refused)
		default:
			b.held, b.changed = slices.DeleteFunc(b.held, func(other *heldAlert) bool { return other == held }), true
		}
	}
	return nil
}

// Changes returns the backlog to store, or nil if it is as it was last stored.
func (b *Backlog) Changes() ([]byte, error) {
	if !b.changed {
		return nil, nil
	}
	alerts := []storedAlert{}
	for _, held := range b.held {
		encoded, err := proto.Marshal(&pb.Finding{Transactions: held.Transactions})
		if err != nil {
			return nil, err
		}
		alerts = append(alerts, storedAlert{held.Rule.ID, held.Rule.When, encoded})
	}
	b.changed = false
	return json.Marshal(alerts)
}

func (b *Backlog) find(rule *Rule) *heldAlert {
	if i := slices.IndexFunc(b.held, func(held *heldAlert) bool { return held.Rule == rule }); i >= 0 {
		return b.held[i]
	}
	return nil
}

func (b *Backlog) holdFrom(batch *Batch, alert *Alert) *heldAlert {
	if left := b.hold(alert.Rule, alert.Transactions); left > 0 {
		batch.Problems = append(batch.Problems, fmt.Errorf(
			"rule %s already has %d transfers waiting, so %d more were not kept: once its alert is accepted, run `patchlane detect --trigger` over the log",
			alert.Rule.ID, maxHeld, left))
	}
	return b.find(alert.Rule)
}

// hold returns how many of the transactions there was no room for.
func (b *Backlog) hold(rule *Rule, transactions []*pb.Transaction) (left int) {
	held := b.find(rule)
	if held == nil {
		held = &heldAlert{Alert: &Alert{Rule: rule}, seen: map[incident.Mark]bool{}}
		b.held = append(b.held, held)
	}
	for _, t := range transactions {
		switch identity := incident.Identity(t); {
		case held.seen[identity]:
		case held.Count == maxHeld:
			left++
		default:
			held.Add(t)
			held.seen[identity], b.changed = true, true
		}
	}
	return left
}

func (h *heldAlert) postpone(batch *Batch, now time.Time, cause error) {
	h.due = now.Add(RetryInterval)
	batch.Problems = append(batch.Problems, fmt.Errorf("%w; its alert of %s is kept, and will be offered again", cause, text.Count(h.Count, "transfer")))
}
