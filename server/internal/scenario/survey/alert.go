package survey

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/patchlane/patchlane/bank-service/replay"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/fraudlog"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// theBank stands in a transaction for the side that is no customer's account.
const theBank = "bank"

// alerter computes what a bug did from the exchanges of a replay.
type alerter struct {
	traffic  []replay.Request
	accounts []byte
	owners   map[string]string
	// byLog remembers a rule's alerts, since most combinations give the same log.
	byLog map[string]*scenario.Alert
}

func newAlerter(files *tree.Tree) (*alerter, error) {
	opening, _ := files.File(scenario.AccountsFile)
	a := &alerter{accounts: opening.Data, owners: map[string]string{}, byLog: map[string]*scenario.Alert{}}
	var accounts []replay.Account
	if err := json.Unmarshal(opening.Data, &accounts); err != nil {
		return nil, fmt.Errorf("%s: %w", scenario.AccountsFile, err)
	}
	for _, account := range accounts {
		a.owners[account.ID] = account.OwnerID
	}
	folder, recorded := fstest.MapFS{}, files.Sub(scenario.TrafficDir)
	for _, name := range recorded.Paths() {
		file, _ := recorded.File(name)
		folder[name] = &fstest.MapFile{Data: file.Data}
	}
	var err error
	a.traffic, err = replay.ReadTraffic(folder)
	return a, err
}

func (a *alerter) alert(one *scenario.Case, deviations []replay.Exchange) (*scenario.Alert, error) {
	if one.Alert.Rule != "" {
		return a.detect(one, deviations)
	}
	own, landed := recordings(one), 0
	var moved fraudlog.Alert
	for _, e := range deviations {
		if slices.Contains(own, e.Recording) && e.Landed() {
			landed++
			if transaction := a.wrongMovement(e); transaction != nil {
				transaction.Reason = one.Alert.Name
				moved.Add(transaction)
			}
		}
	}
	if landed == 0 {
		return nil, fmt.Errorf("none of the traffic of %s brought its bug out", one.ID)
	}
	summary := fmt.Sprintf("%s: %d in the day's traffic.", one.Alert.Name, landed)
	if moved.Count > 0 {
		loser := "the bank"
		if victims := len(moved.Victims()); victims > 0 {
			loser = text.Count(victims, "customer")
		}
		summary += fmt.Sprintf(" They moved %s wrongly, from %s.", money.Format(moved.Totals...), loser)
	}
	return &scenario.Alert{Text: summary, Transactions: moved.Transactions}, nil
}

// wrongMovement returns the money that an exchange moved beyond what it should have, or nil. Like a
// fraud rule, it leaves out the fee that came with it.
func (a *alerter) wrongMovement(e replay.Exchange) *pb.Transaction {
	if len(e.Got.Moves) == 0 {
		return nil
	}
	t := &pb.Transaction{
		Id: "req_" + e.Time.Format("20060102T150405"), Time: timestamppb.New(e.Time),
		RequesterId: e.Customer, IdempotencyKey: e.IdempotencyKey, FromAccount: theBank, ToAccount: theBank,
	}
	var gained, lost int64
	for _, account := range []string{e.Transfer.FromAccount, e.Transfer.ToAccount} {
		switch excess := e.Got.Moves[account] - e.Want.Moves[account]; {
		case excess > 0:
			t.ToAccount, gained = account, excess
		case excess < 0:
			t.FromAccount, t.CustomerId, lost = account, a.owners[account], -excess
		}
	}
	if t.AmountCents = cmp.Or(min(gained, lost), gained, lost); t.AmountCents == 0 {
		return nil
	}
	return t
}

func (a *alerter) detect(one *scenario.Case, deviations []replay.Exchange) (*scenario.Alert, error) {
	log, err := a.log(one, deviations)
	if err != nil {
		return nil, err
	}
	if known := a.byLog[string(log)]; known != nil {
		return known, nil
	}
	report, err := fraudlog.Detect(fraudlog.DefaultRules(), bytes.NewReader(log), bytes.NewReader(a.accounts))
	if err != nil {
		return nil, err
	}
	for _, fired := range report.Alerts {
		if fired.Rule.ID == one.Alert.Rule {
			a.byLog[string(log)] = &scenario.Alert{Text: fired.Text(), Transactions: fired.Transactions}
			return a.byLog[string(log)], nil
		}
	}
	return nil, fmt.Errorf("rule %s flagged none of the traffic of %s", one.Alert.Rule, one.ID)
}

// TransferLog is the day's log of the everyday transfers and one case's, with the statuses that they got.
func (s *Survey) TransferLog(one *scenario.Case, seen Observation) ([]byte, error) {
	return s.alerts.log(one, seen.Deviations)
}

func (a *alerter) log(one *scenario.Case, deviations []replay.Exchange) ([]byte, error) {
	logged := append(recordings(one), path.Base(scenario.EverydayFile))
	var log bytes.Buffer
	lines, seq := json.NewEncoder(&log), 0
	for _, r := range a.traffic {
		if r.Transfer == nil || !slices.Contains(logged, r.Recording) {
			continue
		}
		status := r.Want.Status
		for _, e := range deviations {
			if e.Recording == r.Recording && e.Time.Equal(r.Time) {
				status = e.Got.Status
			}
		}
		seq++
		err := lines.Encode(struct {
			Seq       int       `json:"seq"`
			Time      time.Time `json:"ts"`
			Requester string    `json:"requester_id"`
			*replay.Transfer
			Key    string `json:"idempotency_key"`
			Status int    `json:"status"`
		}{seq, r.Time, r.Customer, r.Transfer, r.IdempotencyKey, status})
		if err != nil {
			return nil, err
		}
	}
	return log.Bytes(), nil
}
