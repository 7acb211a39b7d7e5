package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

func newDecideCommand(verb, summary string) *cobra.Command {
	var comment, patchDigest, reversalsDigest, treeDigest string
	var yes bool
	cmd := incidentCommand(&cobra.Command{
		Use:   verb + " ID",
		Short: summary,
		Long: summary + `.

It shows the evidence, the patch and the reversal list, and sends the digests of what it showed, so
the decision is refused if the patch has changed. Transactions that came since are kept as not yet
reviewed. To decide on what you read earlier, pass the digests: then none may have changed.`,
	}, func(cmd *cobra.Command, s *session, id string) error {
		incident, err := s.Incident(cmd.Context(), id)
		if err != nil {
			return err
		}
		if incident.State != pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
			return usageErrorf("cannot %s incident %s: it is %s, not awaiting approval", verb, id, wording.Of(incident.State))
		}
		decision := decisionOn(incident)
		decision.Comment = comment
		decision.PatchSha256 = cmp.Or(strings.ToLower(patchDigest), decision.PatchSha256)
		decision.ReversalsSha256 = cmp.Or(strings.ToLower(reversalsDigest), decision.ReversalsSha256)
		decision.DeferLaterTransactions = reversalsDigest == "" // A pinned list must be the whole one.
		pinned := patchDigest != "" && (reversalsDigest != "" || incident.Impact.GetTransactions() == 0)
		if pinned || treeDigest != "" { // A tree that nobody was shown is not vouched for.
			decision.TreeSha256 = strings.ToLower(treeDigest)
		}
		if !pinned && !wantsJSON(cmd) {
			stdout(cmd).Intro(incident)
			stdout(cmd).Incident(incident)
			stdout(cmd).Line()
		}
		if !pinned && !yes && canAsk(cmd) {
			answer, err := ask(cmd.Context(), cmd, "Do you "+verb+" this patch? [y/n]", "yes", "no")
			if err != nil {
				return err
			}
			if answer == "no" {
				return exitWith(exitRejected, errors.New("nothing was decided"))
			}
		}
		if incident, err = decide(cmd.Context(), s, verb == "approve", decision); err != nil {
			return err
		}
		return printResult(cmd, incident, func(*screen.Screen) { showDecided(cmd, s, incident) })
	})
	// An empty variable in a script must not turn a pinned decision into an unpinned one.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for flag, digest := range map[string]string{"patch-sha256": patchDigest, "reversals-sha256": reversalsDigest, "tree-sha256": treeDigest} {
			if cmd.Flags().Changed(flag) && digest == "" {
				return errors.New("--" + flag + " is empty")
			}
		}
		return nil
	}
	cmd.Flags().StringVarP(&comment, "comment", "m", "", "`TEXT` to record with the decision")
	cmd.Flags().StringVar(&patchDigest, "patch-sha256", "", "decide only on the patch with this `DIGEST`")
	cmd.Flags().StringVar(&reversalsDigest, "reversals-sha256", "", "decide only on the reversal list with this `DIGEST`")
	cmd.Flags().StringVar(&treeDigest, "tree-sha256", "", "decide only on the patched tree, reproducer included, with this `DIGEST`")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask in a terminal")
	return cmd
}

// decisionOn binds a decision to the patch, the tree and the reversal list of this view of an incident.
func decisionOn(incident *pb.Incident) *pb.ApproveRequest {
	return &pb.ApproveRequest{
		IncidentId:      incident.Id,
		PatchSha256:     incident.Patch.GetSha256(),
		ReversalsSha256: incident.Impact.GetReversalsSha256(),
		TreeSha256:      incident.Verification.GetHashes().GetAfter(),

		DeferLaterTransactions: true,
	}
}

func decide(ctx context.Context, s *session, approve bool, decision *pb.ApproveRequest) (*pb.Incident, error) {
	if approve {
		response, err := s.Approve(ctx, decision)
		return response.GetIncident(), err
	}
	response, err := s.Reject(ctx, &pb.RejectRequest{
		IncidentId:      decision.IncidentId,
		PatchSha256:     decision.PatchSha256,
		ReversalsSha256: decision.ReversalsSha256,
		TreeSha256:      decision.TreeSha256,
		Comment:         decision.Comment,
	})
	return response.GetIncident(), err
}

func showDecided(cmd *cobra.Command, s *session, incident *pb.Incident) {
	out := stdout(cmd)
	out.Line(screen.Plain.Ofs("Incident %s is ", incident.Id), screen.State(incident.State), screen.Plain.Of("."))
	out.Decision(incident.Decision)
	if incident.State == pb.IncidentState_INCIDENT_STATE_RESOLVED {
		stderr(cmd).Linef("\nSave the patch, the signed evidence and the reversal list with:\n  %s --package fix.tar.gz", commandLine(cmd, s, "show", incident))
	}
}

func explainHowToDecide(cmd *cobra.Command, s *session, incident *pb.Incident) {
	stderr(cmd).Linef("\nThe patch waits for a decision:\n  %s\n  %s", commandLine(cmd, s, "approve", incident), commandLine(cmd, s, "reject", incident))
}

// commandLine is what to type to reach the same incident again, with the program as it was started.
func commandLine(cmd *cobra.Command, s *session, verb string, incident *pb.Incident) string {
	line := []string{os.Args[0], verb, incident.Id}
	if s.local != nil {
		line = append(line, "--local")
	} else if cmd.Flags().Changed("url") {
		line = append(line, "--url", s.URL())
	}
	return strings.Join(line, " ")
}
