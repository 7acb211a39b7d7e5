package detect

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/money"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// detectOutput prints transfers as they are flagged, since there may be more than memory holds.
// Its JSON is one object, or with --follow one line for each transfer.
type detectOutput struct {
	buffer       *bufio.Writer
	out          *screen.Screen
	json, follow bool
	started      bool
}

type flaggedJSON struct {
	Rule        string          `json:"rule"`
	Transaction json.RawMessage `json:"transaction"`
	IncidentID  string          `json:"incidentId,omitempty"`
}

type alertJSON struct {
	Rule      string `json:"rule"`
	Text      string `json:"text"`
	Transfers int    `json:"transfers"`
	// AmountCents is left out where the transfers are in several currencies.
	AmountCents *int64       `json:"amountCents,string,omitempty"`
	Totals      []moneyJSON  `json:"totals"`
	SharedIDs   []string     `json:"sharedIds,omitempty"`
	Victims     []victimJSON `json:"victims"`
	IncidentID  string       `json:"incidentId,omitempty"`
}

type victimJSON struct {
	CustomerID  string `json:"customerId"`
	Transfers   int    `json:"transfers"`
	AmountCents int64  `json:"amountCents,string"`
	Currency    string `json:"currency"`
}

type moneyJSON struct {
	Currency   string `json:"currency"`
	MinorUnits int64  `json:"minorUnits,string"`
	Digits     int32  `json:"digits"`
}

func newDetectOutput(cmd *cobra.Command, follow bool) *detectOutput {
	buffer := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	return &detectOutput{buffer: buffer, out: screen.New(buffer), json: cli.WantsJSON(cmd), follow: follow}
}

func (o *detectOutput) flush() error { return o.buffer.Flush() }

func (o *detectOutput) flagged(rule *server.Rule, t *pb.Transaction) error {
	return o.transfer(rule, t, "")
}

func (o *detectOutput) transfer(rule *server.Rule, t *pb.Transaction, incidentID string) error {
	if !o.json {
		when := "no time"
		if t.Time != nil {
			when = t.Time.AsTime().Format(time.RFC3339)
		}
		o.out.Line(screen.Plain.Of(text.Line(fmt.Sprintf("%s %s %s: %s moved %s from %s (%s) to %s, key %s", rule.ID, when, t.Id, t.RequesterId,
			money.Format(money.Of(t)), t.FromAccount, cmp.Or(t.CustomerId, "owner unknown"), t.ToAccount, cmp.Or(t.IdempotencyKey, "none")), 2000)))
		o.started = true
		return nil
	}
	encoded, err := protojson.Marshal(t)
	if err != nil {
		return err
	}
	if !o.follow {
		o.continueList()
	}
	return o.out.JSONLine(flaggedJSON{rule.ID, encoded, incidentID})
}

func (o *detectOutput) continueList() {
	if o.started {
		fmt.Fprint(o.buffer, ",")
	} else {
		o.out.Linef(`{"flagged":[`)
	}
	o.started = true
}

func (o *detectOutput) batch(alerts server.Alerts, incidents map[string]string) error {
	for _, alert := range alerts {
		for _, t := range alert.Transactions {
			if err := o.transfer(alert.Rule, t, incidents[alert.Rule.ID]); err != nil {
				return err
			}
		}
	}
	if !o.json {
		o.alerts(alerts, incidents)
	}
	return o.flush()
}

func (o *detectOutput) alerts(alerts server.Alerts, incidents map[string]string) {
	for _, alert := range alerts {
		o.out.Heading(alert.Text())
		var rows [][]screen.Span
		for _, victim := range alert.Victims() {
			rows = append(rows, []screen.Span{
				screen.Plain.Of("  " + victim.CustomerID), screen.Plain.Of("lost " + money.Format(money.New(victim.AmountCents, victim.Currency))), screen.Plain.Of("in " + text.Count(victim.Transfers, "transfer")),
			})
		}
		o.out.Table(nil, rows)
		if alert.Shared > 0 {
			o.out.Line(screen.Warn.Ofs("  Rows that differ share an id, and all are counted (%s): %s",
				text.Count(alert.Shared, "later row"), text.Line(strings.Join(alert.SharedIDs, ", "), 2000)))
		}
		if id := incidents[alert.Rule.ID]; id != "" {
			o.out.Linef("  Incident %s", id)
		}
		o.out.Line()
	}
}

func (o *detectOutput) summary(totals server.Totals, alerts server.Alerts, incidents map[string]string) error {
	if o.json {
		return o.summaryJSON(totals, alerts, incidents)
	}
	o.alerts(alerts, incidents)
	outcome := text.Count(len(alerts), "alert")
	if totals.Unjudged > 0 {
		outcome += fmt.Sprintf(" so far, with %s not judged", text.Count(totals.Unjudged, "row"))
	}
	o.out.Linef("Read %s, of which %d refused: %s.", text.Count(totals.Transfers, "transfer"), totals.Refused, outcome)
	if totals.Skipped > 0 {
		o.out.Linef("Passed over %s with no transfer, the first at line %d.", text.Count(totals.Skipped, "line"), totals.FirstSkippedLine)
	}
	return o.flush()
}

func (o *detectOutput) summaryJSON(totals server.Totals, alerts server.Alerts, incidents map[string]string) error {
	if !o.started {
		o.continueList()
	}
	all := []alertJSON{}
	for _, alert := range alerts {
		victims := []victimJSON{}
		for _, victim := range alert.Victims() {
			victims = append(victims, victimJSON(victim))
		}
		one := alertJSON{
			Rule: alert.Rule.ID, Text: alert.Text(), Transfers: alert.Count, SharedIDs: alert.SharedIDs, Victims: victims, IncidentID: incidents[alert.Rule.ID],
		}
		for _, total := range alert.Totals {
			one.Totals = append(one.Totals, moneyJSON{total.Currency, total.MinorUnits, total.Digits})
		}
		if len(alert.Totals) == 1 {
			one.AmountCents = &alert.Totals[0].MinorUnits
		}
		all = append(all, one)
	}
	o.out.Linef(`],"transfers":%d,"refused":%d,"skipped":%d,"unjudged":%d,"alerts":`, totals.Transfers, totals.Refused, totals.Skipped, totals.Unjudged)
	if err := o.out.JSON(all); err != nil {
		return err
	}
	o.out.Linef("}")
	return o.flush()
}
