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
		decision.Comment = comment
		decision.PatchSha256 = cmp.Or(strings.ToLower(patchDigest), decision.PatchSha256)
		decision.ReversalsSha256 = cmp.Or(strings.ToLower(reversalsDigest), decision.ReversalsSha256)
		decision.DeferLaterTransactions = reversalsDigest == "" // A pinned list must be the whole one.
		pinned := patchDigest != "" && (reversalsDigest != "" || incident.Impact.GetTransactions() == 0)
		if pinned || treeDigest != "" { // A tree that nobody was shown is not vouched for.
			decision.TreeSha256 = strings.ToLower(treeDigest)
		}
		if !pinned && !cli.WantsJSON(cmd) {
			cli.Stdout(cmd).Intro(incident)
			cli.Stdout(cmd).Incident(incident)
			cli.Stdout(cmd).Line()
		}
		if !pinned && !yes && cli.CanAsk(cmd) {
			answer, err := cli.Ask(cmd.Context(), cmd, "Do you "+verb+" this patch? [y/n]", "yes", "no")
			if err != nil {
				return err
			}
			if answer == "no" {
				return cli.ExitWith(cli.ExitRejected, errors.New("nothing was decided"))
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
	return cmd
}
