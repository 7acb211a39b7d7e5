package incidents

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

func NewDecideCommand(verb, summary string) *cobra.Command {
	var comment, patchDigest, reversalsDigest, treeDigest string
	var yes bool
	var accept []string
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:   verb + " ID",
		Short: summary,
		Long: summary + `.

It shows the evidence, the patch and the reversal list, and sends the digests of what it showed, so
the decision is refused if the patch has changed. Transactions that came since are kept as not yet
reviewed. To decide on what you read earlier, pass the digests: then none may have changed.`,
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		incident, err := s.Incident(cmd.Context(), id)
		if err != nil {
			return err
		}
		if incident.State != pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL {
			return cli.UsageErrorf("cannot %s incident %s: it is %s, not awaiting approval", verb, id, wording.Of(incident.State))
		}
		decision := cli.DecisionOn(incident)
		decision.Comment, decision.Accept = comment, accept
		decision.PatchSha256 = cmp.Or(strings.ToLower(patchDigest), decision.PatchSha256)
		decision.ReversalsSha256 = cmp.Or(strings.ToLower(reversalsDigest), decision.ReversalsSha256)
		decision.DeferLaterTransactions = reversalsDigest == "" // A pinned list must be the whole one.
		pinned := patchDigest != "" && (reversalsDigest != "" || incident.Impact.GetTransactions() == 0)
		if pinned && treeDigest == "" {
			return cli.UsageErrorf("--patch-sha256 does not cover the reproducer's files: also pass --tree-sha256, with the verification.hashes.after that you read")
		}
		decision.TreeSha256 = cmp.Or(strings.ToLower(treeDigest), decision.TreeSha256)
		if !pinned && !cli.WantsJSON(cmd) {
			cli.Stdout(cmd).Intro(incident)
			cli.Stdout(cmd).Incident(incident)
			cli.Stdout(cmd).Line()
		}
		if !pinned && !yes && cli.CanAsk(cmd) {
			if err := confirm(cmd, verb, incident, decision); err != nil {
				return err
			}
		}
		if incident, err = cli.Decide(cmd.Context(), s, verb == "approve", decision); err != nil {
			return err
		}
		return cli.PrintResult(cmd, incident, func(*screen.Screen) { cli.ShowDecided(cmd, s, incident) })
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
	if verb == "approve" {
		cli.AddAcceptFlag(cmd, &accept)
	}
	return cmd
}

// confirm asks for the decision and, unless --accept gave them, for the answers that an approval needs.
func confirm(cmd *cobra.Command, verb string, incident *pb.Incident, decision *pb.ApproveRequest) error {
	undecided := cli.ExitWith(cli.ExitRejected, errors.New("nothing was decided"))
	if verb == "approve" && len(decision.Accept) == 0 {
		names, accepted, err := cli.AskQuestions(cmd.Context(), cmd, incident)
		if !accepted {
			return cmp.Or(err, undecided)
		}
		decision.Accept = names
	}
	answer, err := cli.Ask(cmd.Context(), cmd, "Do you "+verb+" this patch? [y/n]", "yes", "no")
	if answer != "yes" {
		return cmp.Or(err, undecided)
	}
	return nil
}
