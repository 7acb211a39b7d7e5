// Package detect holds the command that runs rules over transfer logs.
package detect

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

func NewCommand() *cobra.Command {
	var options server.DetectOptions
	var follow, trigger bool
	cmd := &cobra.Command{
		Use:         "detect LOG --accounts FILE",
		Short:       "Run fraud rules over a transfer log and print what they flag",
		Annotations: map[string]string{cli.Raises: ""},
		Long: `Runs fraud rules over a log of JSON Lines, JSON or CSV, and prints each flagged transfer,
then each rule's alert with the money moved and the victims. LOG may be "-" for standard input.

The built-in rule, FR-12, flags a successful transfer whose requester does not own the debited
account. The exit status is 0 whether or not anything is flagged, and 2 if a row could not be judged.`,
		Example: "  patchlane detect bank-service/data/transfers.jsonl --accounts bank-service/data/accounts.json",
		Args:    cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Accounts, "accounts", "", "the accounts table's `FILE`")
	flags.StringVar(&options.Rules, "rules", "", "a YAML `FILE` of rules and column names")
	flags.BoolVar(&follow, "follow", false, "keep reading as the log grows, from where the last run stopped")
	flags.BoolVar(&trigger, "trigger", false, "raise each alert as an incident on a server")
	flags.StringVar(&options.Target, "target", "", "the target's `NAME`, for rules that name none")
	flags.StringToStringVar(&options.Format.Columns, "column", nil, "a column of the log, as `OURS=YOURS`")
	flags.StringToStringVar(&options.AccountColumns, "account-column", nil, "a column of the accounts table, as `OURS=YOURS`")
	flags.StringVar(&options.Format.AmountUnit, "amount-unit", "", "the `UNIT` of amounts: cents or major")
	flags.StringVar(&options.Format.Currency, "currency", "", "the ISO 4217 `CODE` of amounts that name none (default USD)")
	flags.StringVar(&options.Format.DecimalMark, "decimal-mark", "", "the `MARK` before the cents: . or ,")
	flags.StringVar(&options.Format.DateOrder, "date-order", "", "the `ORDER` of 01/02/2026: day-first or month-first")
	flags.StringVar(&options.Format.TimeZone, "time-zone", "", "the `ZONE` of times that name none (default UTC)")
	_ = cmd.MarkFlagRequired("accounts")
	cli.AddServerFlags(cmd)
	cli.AddConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Log = args[0]
		if options.Log == "-" && (follow || options.Accounts == "-") {
			return cli.UsageErrorf("the log must be a file for --follow, or when the accounts come from standard input")
		}
		detection, err := server.NewDetection(options)
		if err != nil {
			return err
		}
		d := &detector{cmd: cmd, Detection: detection, out: newDetectOutput(cmd, follow), incidents: map[string]string{}}
		if trigger {
			if _, err := detection.Targets(); err != nil {
				return err
			}
			if d.session, err = cli.Connect(cmd); err != nil {
				return err
			}
			defer d.session.Close()
		}
		if follow {
			return d.follow()
		}
		return d.scan()
	}
	return cmd
}

// detector is one run of the detect command.
type detector struct {
	*server.Detection
	cmd *cobra.Command
	out *detectOutput
	// session is nil without --trigger.
	session *cli.Session
	// incidents holds the id of each rule's incident.
	incidents map[string]string
}

func (d *detector) scan() error {
	var alerts server.Alerts
	ctx := d.cmd.Context()
	totals, err := cli.Interruptible(ctx, func() (server.Totals, error) {
		return d.Scan(func(rule *server.Rule, t *pb.Transaction) error {
			// Only --trigger needs the transfers again, so without it memory stays flat.
			if d.session != nil {
				alerts.For(rule).Add(t)
			} else {
				alerts.For(rule).Tally(t)
			}
			return d.out.flagged(rule, t)
		})
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return errors.Join(err, d.out.flush())
	}
	if d.session != nil {
		err = d.Raise(ctx, alerts, d.trigger)
	}
	if err := errors.Join(d.out.summary(totals, alerts, d.incidents), err); err != nil {
		return err
	}
	if err := totals.Err(); err != nil {
		return cli.UsageErrorf("%s: %w", d.cmd.Flags().Arg(0), err)
	}
	return nil
}

func (d *detector) follow() error {
	config, err := cli.LoadConfig(d.cmd)
	if err != nil {
		return err
	}
	var trigger server.Trigger
	purpose := "print"
	if d.session != nil {
		purpose = "trigger " + cli.Setting(d.cmd, "url", "PATCHLANE_URL")
		// What is raised must also be printed and recorded, so an interrupt waits for the batch.
		trigger = func(ctx context.Context, requestID string, finding *pb.Finding) error {
			return d.trigger(context.WithoutCancel(ctx), requestID, finding)
		}
	}
	err = server.FollowLog(d.cmd.Context(), config, d.Detection, purpose, trigger, func(batch *server.Batch) error {
		defer clear(d.incidents)
		for _, problem := range batch.Problems {
			cli.Stderr(d.cmd).Line(screen.Warn.Of(problem.Error()))
		}
		return d.out.batch(batch.Alerts, d.incidents)
	})
	if d.cmd.Context().Err() != nil {
		return nil
	}
	return err
}

func (d *detector) trigger(ctx context.Context, requestID string, finding *pb.Finding) error {
	response, err := d.session.TriggerIncident(ctx, &pb.TriggerIncidentRequest{
		RequestId: requestID, Subject: &pb.TriggerIncidentRequest_Finding{Finding: finding},
	})
	if err != nil {
		return cli.Explained{Call: err}
	}
	d.incidents[finding.Source] = response.Incident.Id
	return nil
}
