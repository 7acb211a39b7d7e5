package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

func init() { register(newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var bugs, engineers []string
	var dashboard bool
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupProve,
		Short:   "Run an incident in the demo bank, from the alert to your decision",
		Example: "  patchlane demo\n  patchlane demo --bug fee-rounding --bug history-leak --dashboard",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := startLocal(cmd, server.LocalOptions{})
			if err != nil {
				return err
			}
			defer s.Close()
			link := ""
			if dashboard {
				if link, err = s.local.SignInURL(); err != nil {
					return err
				}
				stderr(cmd).Line(screen.Bold.Of("Dashboard: "), screen.Accent.Of(link), screen.Faint.Of("  (signs you in once, while this command runs)\n"))
			}
			incident, err := runIncident(cmd, s, &pb.TriggerIncidentRequest{
				Subject:   &pb.TriggerIncidentRequest_Scenario{Scenario: &pb.Scenario{Bugs: parseBugs(bugs)}},
				Engineers: engineers,
			})
			if err != nil {
				return err
			}
			if err := conclude(cmd, incident); err != nil || incident.State != pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
				return err
			}
			if !canAsk(cmd) {
				explainHowToDecide(cmd, s, incident)
				return nil
			}
			return askForDecision(cmd, s, incident, link)
		},
	}
	cmd.Flags().StringSliceVar(&bugs, "bug", []string{"ownership-check"}, "the `CASE[/VARIANT]` to break; repeat for up to three (see \"scenario list\")")
	cmd.Flags().BoolVar(&dashboard, "dashboard", false, "print a link that signs you in to the dashboard, where you can also decide")
	addEngineerFlag(cmd, &engineers)
	addVerboseFlag(cmd)
	addConfigFlags(cmd)
	return cmd
}

// askForDecision takes the answer from the terminal or from the dashboard, whichever comes first.
func askForDecision(cmd *cobra.Command, s *session, incident *pb.Incident, link string) error {
	ctx, stopAsking := context.WithCancel(cmd.Context())
	defer stopAsking()
	go func() {
		for event, err := range s.Timeline(ctx, incident.Id, incident.LastSequence) {
			if err == nil && event.GetStateChanged() != nil {
				stopAsking()
			}
		}
	}()
	out := stdout(cmd)
	out.Line()
	if link != "" {
		out.Line(screen.Plain.Of("Decide here, or in the dashboard: "), screen.Accent.Of(link))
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
	if link != "" && answer == "" {
		// The page that took the decision still needs its server for the downloads.
		_, _ = ask(cmd.Context(), cmd, "\nPress Enter to stop the dashboard.") // Ctrl-C does as well.
	}
	return exitWith(incidentStatus(incident), nil)
}
