package prove

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

func NewDemoCommand() *cobra.Command {
	var bugs, engineers []string
	var dashboard bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run an incident in the demo bank, from the alert to your decision",
		Example: "  patchlane demo\n  patchlane demo --bug fee-rounding --bug history-leak --dashboard",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := cli.StartLocal(cmd, server.LocalOptions{})
			if err != nil {
				return err
			}
			defer s.Close()
			if dashboard {
				if err := offerDashboard(cmd, s); err != nil {
					return err
				}
			}
			incident, err := cli.RunIncident(cmd, s, &pb.TriggerIncidentRequest{
				Subject:   &pb.TriggerIncidentRequest_Scenario{Scenario: &pb.Scenario{Bugs: cli.ParseBugs(bugs)}},
				Engineers: engineers,
			})
			if err != nil {
				return err
			}
			result := cli.Conclude(cmd, incident)
			awaiting := incident.State == pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL
			switch {
			case !awaiting && result != nil && dashboard && cli.CanAsk(cmd):
				keepDashboardOpen(cmd)
			case !awaiting:
			case cli.CanAsk(cmd):
				return askForDecision(cmd, s, incident, dashboard)
			default:
				cli.ExplainHowToDecide(cmd, s, incident)
			}
			return result
		},
	}
	cmd.Flags().StringSliceVar(&bugs, "bug", []string{"ownership-check"}, "the `CASE[/VARIANT]` to break; repeat for up to three (see \"scenario list\")")
	cmd.Flags().BoolVar(&dashboard, "dashboard", false, "in a terminal, print a link that signs you in to the dashboard, where you can also decide")
	cli.AddEngineerFlag(cmd, &engineers)
	cli.AddVerboseFlag(cmd)
	cli.AddConfigFlags(cmd)
	return cmd
}

// askForDecision takes the answer from the terminal or from the dashboard, whichever comes first.
func askForDecision(cmd *cobra.Command, s *cli.Session, incident *pb.Incident, dashboard bool) error {
	ctx, stopAsking := context.WithCancel(cmd.Context())
	defer stopAsking()
	go func() {
		for event, err := range s.Timeline(ctx, incident.Id, incident.LastSequence) {
			if err == nil && event.GetStateChanged() != nil {
				stopAsking()
			}
		}
	}()
	cli.Stdout(cmd).Line()
	if dashboard {
		// The first link has scrolled away, and may be spent.
		if err := cli.Stdout(cmd).SignInLink("Decide here, or in the dashboard:", s.Local.SignInURL); err != nil {
			return err
		}
	}
	answer, err := cli.Ask(ctx, cmd, "Approve this patch? [a]pprove, [r]eject, [l]ater:", "approve", "reject", "later")
	decision := cli.DecisionOn(incident)
	if answer == "approve" {
		var accepted bool
		if decision.Accept, accepted, err = cli.AskQuestions(ctx, cmd, incident); err != nil {
			answer = ""
		} else if !accepted {
			answer = "later"
		}
	}
	switch {
	case answer == "later" || cmd.Context().Err() != nil:
		cli.ExplainHowToDecide(cmd, s, incident)
		return cmp.Or(cmd.Context().Err(), cli.ExitWith(cli.IncidentStatus(incident), nil))
	case errors.Is(err, context.Canceled):
		incident, err = s.Incident(cmd.Context(), incident.Id)
	case err == nil:
		incident, err = cli.Decide(cmd.Context(), s, answer == "approve", decision)
	}
	if err != nil {
		return err
	}
	cli.ShowDecided(cmd, s, incident)
	if dashboard && answer == "" {
		keepDashboardOpen(cmd)
	}
	return cli.ExitWith(cli.IncidentStatus(incident), nil)
}

func offerDashboard(cmd *cobra.Command, s *cli.Session) error {
	if !screen.IsTerminal(cmd.ErrOrStderr()) {
		cli.Stderr(cmd).Linef("The dashboard is at %s. Its sign-in link is shown only in a terminal.", s.URL())
	}
	defer cli.Stderr(cmd).Line()
	return cli.Stderr(cmd).SignInLink("Watch in the dashboard:", s.Local.SignInURL)
}

// keepDashboardOpen waits for Enter or Ctrl-C, since an open page still needs its server for the
// downloads and the replay.
func keepDashboardOpen(cmd *cobra.Command) {
	_, _ = cli.Ask(cmd.Context(), cmd, "\nPress Enter to stop the dashboard.")
}
