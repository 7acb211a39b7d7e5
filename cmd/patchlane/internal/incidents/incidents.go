// Package incidents holds the commands that work with a server's incidents.
package incidents

import (
	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

func NewListCommand() *cobra.Command {
	var flags filterFlags
	var limit uint
	request := &pb.ListIncidentsRequest{AwaitingFirst: true}
	cmd := cli.ClientCommand(&cobra.Command{
		Use:   "list",
		Short: "List incidents, those that await a decision first",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, s *cli.Session, _ []string) error {
		filter, err := flags.filter()
		if err != nil {
			return err
		}
		request.States, request.Severity, request.Target, request.Search = filter.States, filter.Severity, filter.Target, filter.Search
		var all pb.ListIncidentsResponse
		for incident, err := range s.Incidents(cmd.Context(), request) {
			if err != nil {
				return err
			}
			if limit > 0 && uint(len(all.Incidents)) == limit {
				defer cli.Stderr(cmd).Line(screen.Faint.Of("There are more: pass --limit 0 for all."))
				break
			}
			all.Incidents = append(all.Incidents, incident)
		}
		if len(all.Incidents) == 0 && !cli.WantsJSON(cmd) {
			cli.Stderr(cmd).Linef("No incidents.")
			return nil
		}
		return cli.PrintResult(cmd, &all, func(out *screen.Screen) { showList(out, all.Incidents) })
	})
	flags.addTo(cmd)
	cmd.Flags().StringVar(&request.BenchmarkId, "benchmark", "", "list the incidents of the benchmark with this `ID` instead")
	cmd.Flags().UintVar(&limit, "limit", 50, "list at most `N`; 0 lists all")
	return cmd
}

func showList(out *screen.Screen, incidents []*pb.IncidentSummary) {
	var rows [][]screen.Span
	for _, i := range incidents {
		state := screen.State(i.State)
		if i.BenchmarkId != "" && i.State == pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
			state = screen.Faint.Of("benchmark")
		}
		verdict := screen.Verdict(i.Verdict, i.Strength)
		if untested := wording.Untested(i); untested != "" {
			verdict.Text += "; " + untested
		}
		rows = append(rows, []screen.Span{
			screen.Plain.Of(i.Id), screen.Faint.Of(screen.Time(i.CreateTime)), state, verdict,
			screen.Plain.Of(wording.Of(i.Severity)), screen.Plain.Of(i.Target), screen.Plain.Of(text.Line(i.Title, 80)),
		})
	}
	out.Table([]string{"ID", "RAISED", "STATE", "VERDICT", "SEVERITY", "TARGET", "TITLE"}, rows)
}

func NewWatchCommand() *cobra.Command {
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:   "watch ID",
		Short: "Follow an incident until it ends or waits for a person",
		Long: `Follow an incident until it ends or waits for a person, and exit as its result asks.
Ctrl-C stops the watching, not the incident. --json prints one Event a line.`,
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		if cli.WantsJSON(cmd) {
			return watchAsJSON(cmd, s, id)
		}
		incident, err := s.Incident(cmd.Context(), id)
		if err != nil {
			return err
		}
		cli.Stdout(cmd).Intro(incident)
		if incident, err = cli.Follow(cmd, s, cli.Stdout(cmd), incident, 0); err != nil {
			return err
		}
		return concludeAndAdvise(cmd, s, incident)
	})
	cli.AddVerboseFlag(cmd)
	return cmd
}

func watchAsJSON(cmd *cobra.Command, s *cli.Session, id string) error {
	var writeErr error
	incident, err := s.Wait(cmd.Context(), id, 0, func(event *pb.Event) {
		if writeErr == nil {
			writeErr = cli.Stdout(cmd).JSONLine(event)
		}
	})
	if err != nil {
		return err
	}
	if writeErr != nil {
		return writeErr
	}
	return cli.ExitWith(cli.IncidentStatus(incident), nil)
}

// concludeAndAdvise also says what the incident needs from a person.
func concludeAndAdvise(cmd *cobra.Command, s *cli.Session, incident *pb.Incident) error {
	err := cli.Conclude(cmd, incident)
	switch incident.State {
	case pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL:
		cli.ExplainHowToDecide(cmd, s, incident)
	case pb.IncidentState_INCIDENT_STATE_AWAITING_REPRODUCER:
		cli.Stderr(cmd).Linef("\nName a test that fails because of the bug:\n  %s --test NAME", cli.CommandLine(cmd, s, "retry", incident))
	}
	return err
}

func NewCancelCommand() *cobra.Command {
	var comment string
	cmd := cli.IncidentCommand(&cobra.Command{Use: "cancel ID | FILTER", Short: "Stop an incident that has not ended, or all that a filter chooses"},
		func(cmd *cobra.Command, s *cli.Session, id string) error {
			response, err := s.CancelIncident(cmd.Context(), &pb.CancelIncidentRequest{IncidentId: id, Comment: comment})
			if err != nil {
				return err
			}
			return cli.PrintResult(cmd, response.Incident, func(*screen.Screen) { cli.ShowDecided(cmd, s, response.Incident) })
		})
	cmd.Flags().StringVarP(&comment, "comment", "m", "", "`TEXT` that says why")
	return orInBulk(cmd, "Cancelled", func(cmd *cobra.Command, s *cli.Session, filter *pb.IncidentFilter, confirm bool, token string) (*pb.BulkResult, error) {
		response, err := s.CancelIncidents(cmd.Context(), &pb.CancelIncidentsRequest{
			Filter: filter, Comment: comment, Confirm: confirm, PageSize: bulkPageSize, PageToken: token,
		})
		return response.GetResult(), err
	})
}

func NewRedeliverCommand() *cobra.Command {
	return cli.IncidentCommand(&cobra.Command{Use: "redeliver ID", Short: "Send an incident's failed webhooks, branch or pull request again"},
		func(cmd *cobra.Command, s *cli.Session, id string) error {
			response, err := s.RetryDeliveries(cmd.Context(), &pb.RetryDeliveriesRequest{IncidentId: id})
			if err != nil {
				return err
			}
			return cli.PrintResult(cmd, response.Incident, func(out *screen.Screen) { out.Deliveries(response.Incident.Deliveries) })
		})
}
