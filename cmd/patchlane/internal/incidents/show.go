package incidents

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/wording"
)

func NewShowCommand() *cobra.Command {
	var bundle, pack, reversals string
	var diff bool
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:     "show ID",
		Short:   "Show an incident, or download its evidence",
		Example: "  patchlane show ID\n  patchlane show ID --diff | git apply\n  patchlane show ID --package fix.tar.gz --reversals reversals.csv",
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		if bundle+pack+reversals != "" {
			return cmp.Or(
				cli.Download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_BUNDLE, bundle),
				cli.Download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_PACKAGE, pack),
				cli.Download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_REVERSALS, reversals),
			)
		}
		incident, err := s.Incident(cmd.Context(), id)
		if err != nil {
			return err
		}
		if diff {
			if !review.Ready(incident.Verification.GetVerdict()) {
				return cli.ExitWith(cli.ExitRejected, fmt.Errorf("incident %s has no verified patch: it is %s", id, wording.Of(incident.State)))
			}
			if !review.Cleared(incident) {
				return cli.ExitWith(cli.ExitNeedsReview, fmt.Errorf("the patch of incident %s needs review: read it with \"patchlane show\", and approve it first", id))
			}
			return cli.PrintDiff(cmd, incident)
		}
		return cli.PrintResult(cmd, incident, func(out *screen.Screen) {
			out.Intro(incident)
			if description := incident.Finding.GetDescription(); description != "" {
				out.Heading("Finding")
				out.Paragraph(screen.Plain, description)
			}
			out.Incident(incident)
		})
	})
	cmd.Flags().BoolVar(&diff, "diff", false, "print only the verified patch, as git apply takes it")
	cmd.Flags().StringVar(&pack, "package", "", "save the approved patch, the evidence and the reversal list to `FILE` (tar.gz)")
	cmd.Flags().StringVar(&reversals, "reversals", "", "save the reversal list to `FILE` (CSV)")
	cli.AddBundleFlags(cmd, &bundle)
	for _, flag := range []string{"bundle", "package", "reversals"} {
		cmd.MarkFlagsMutuallyExclusive("diff", flag)
	}
	return cmd
}
