package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

func newDemoCommand() *cobra.Command {
	var bugs, engineers []string
	var dashboard bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run an incident in the demo bank, from the alert to your decision",
		Example: "  patchlane demo\n  patchlane demo --bug fee-rounding --bug history-leak --dashboard",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := startLocal(cmd, server.LocalOptions{})
			if err != nil {
				return err
			}
			defer s.Close()
			if dashboard {
				if err := offerDashboard(cmd, s); err != nil {
					return err
				}
			}
			incident, err := runIncident(cmd, s, &pb.TriggerIncidentRequest{
				Subject:   &pb.TriggerIncidentRequest_Scenario{Scenario: &pb.Scenario{Bugs: parseBugs(bugs)}},
				Engineers: engineers,
			})
			if err != nil {
				return err
			}
			result := conclude(cmd, incident)
			switch {
			case result != nil && dashboard && canAsk(cmd):
				keepDashboardOpen(cmd)
			case result != nil || incident.Decision != nil:
			case canAsk(cmd):
				return askForDecision(cmd, s, incident, dashboard)
			default:
				explainHowToDecide(cmd, s, incident)
			}
			return result
		},
	}
	cmd.Flags().StringSliceVar(&bugs, "bug", []string{"ownership-check"}, "the `CASE[/VARIANT]` to break; repeat for up to three (see \"scenario list\")")
	cmd.Flags().BoolVar(&dashboard, "dashboard", false, "in a terminal, print a link that signs you in to the dashboard, where you can also decide")
	addEngineerFlag(cmd, &engineers)
	addVerboseFlag(cmd)
	addConfigFlags(cmd)
	return cmd
}

// askForDecision takes the answer from the terminal or from the dashboard, whichever comes first.
func askForDecision(cmd *cobra.Command, s *session, incident *pb.Incident, dashboard bool) error {
	ctx, stopAsking := context.WithCancel(cmd.Context())
	defer stopAsking()
	go func() {
		for event, err := range s.Timeline(ctx, incident.Id, incident.LastSequence) {
			if err == nil && event.GetStateChanged() != nil {
				stopAsking()
			}
		}
	}()
	stdout(cmd).Line()
	if dashboard {
		// The first link has scrolled away, and may be spent.
		if err := stdout(cmd).SignInLink("Decide here, or in the dashboard:", s.local.SignInURL); err != nil {
			return err
		}
	}
	answer, err := ask(ctx, cmd, "Approve this patch? [a]pprove, [r]eject, [l]ater:", "approve", "reject", "later")
	switch {
	case answer == "later" || cmd.Context().Err() != nil:
		explainHowToDecide(cmd, s, incident)
		return cmd.Context().Err()
	case errors.Is(err, context.Canceled):
		incident, err = s.Incident(cmd.Context(), incident.Id)
	case err == nil:
		incident, err = decide(cmd.Context(), s, answer == "approve", decisionOn(incident))
	}
	if err != nil {
		return err
	}
	showDecided(cmd, s, incident)
	if dashboard && answer == "" {
		keepDashboardOpen(cmd)
	}
	return exitWith(incidentStatus(incident), nil)
}

func offerDashboard(cmd *cobra.Command, s *session) error {
	if !screen.IsTerminal(cmd.ErrOrStderr()) {
		stderr(cmd).Linef("The dashboard is at %s. Its sign-in link is shown only in a terminal.", s.URL())
	}
	defer stderr(cmd).Line()
	return stderr(cmd).SignInLink("Watch in the dashboard:", s.local.SignInURL)
}

// keepDashboardOpen waits for Enter or Ctrl-C, since an open page still needs its server for the
// downloads and the replay.
func keepDashboardOpen(cmd *cobra.Command) {
	_, _ = ask(cmd.Context(), cmd, "\nPress Enter to stop the dashboard.")
}
