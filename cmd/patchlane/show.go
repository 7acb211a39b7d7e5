package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

func init() { register(newShowCommand) }

func newShowCommand() *cobra.Command {
	var bundle, pack, reversals string
	var diff bool
	cmd := incidentCommand(&cobra.Command{
		Use:     "show ID",
		Short:   "Show an incident, or download its evidence",
		Example: "  patchlane show ID\n  patchlane show ID --diff | git apply\n  patchlane show ID --package fix.tar.gz --reversals reversals.csv",
	}, func(cmd *cobra.Command, s *session, id string) error {
		if bundle+pack+reversals != "" {
			return cmp.Or(
				download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_BUNDLE, bundle),
				download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_PACKAGE, pack),
				download(cmd, s, id, pb.EvidencePart_EVIDENCE_PART_REVERSALS, reversals),
			)
		}
		incident, err := s.Incident(cmd.Context(), id)
		if err != nil {
			return err
		}
		if diff {
			if incident.Verification.GetVerdict() != pb.Verdict_VERDICT_VERIFIED {
				return exitWith(exitRejected, fmt.Errorf("incident %s has no verified patch: it is %s", id, screen.Word(incident.State)))
			}
			return printDiff(cmd, incident)
		}
		return printResult(cmd, incident, func(out *screen.Screen) {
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
	addBundleFlags(cmd, &bundle)
	for _, flag := range []string{"bundle", "package", "reversals"} {
		cmd.MarkFlagsMutuallyExclusive("diff", flag)
	}
	return cmd
}

func printDiff(cmd *cobra.Command, incident *pb.Incident) error {
	diff, err := server.RepositoryDiff(incident)
	if err != nil {
		return err
	}
	return stdout(cmd).RawDiff(diff)
}

func addBundleFlags(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "bundle", "", "save the signed evidence to `FILE` (tar.gz)")
	cmd.Flags().Bool("include-held-out", false, "put the held-out tests' source in the evidence")
	cmd.Flags().Bool("include-dependencies", false, "put the dependencies in the evidence, for a re-run with no network")
}

// download saves a part of the evidence, unless path is empty.
func download(cmd *cobra.Command, s *session, id string, part pb.EvidencePart, path string) error {
	if path == "" {
		return nil
	}
	if err := checkOutput(path); err != nil {
		return err
	}
	request := &pb.GetEvidenceRequest{IncidentId: id, Part: part}
	request.IncludeHeldOut, _ = cmd.Flags().GetBool("include-held-out")
	request.IncludeDependencies, _ = cmd.Flags().GetBool("include-dependencies")
	response, err := s.GetEvidence(cmd.Context(), request)
	if err != nil {
		return fmt.Errorf("the %s: %w", screen.Word(part), err)
	}
	if fmt.Sprintf("%x", sha256.Sum256(response.Content)) != response.Sha256 {
		return fmt.Errorf("the %s does not match its digest", screen.Word(part))
	}
	if path == "-" && part == pb.EvidencePart_EVIDENCE_PART_REVERSALS && screen.IsTerminal(cmd.OutOrStdout()) {
		stdout(cmd).Line(screen.Plain.Of(string(response.Content)))
		return nil
	}
	return writeOutput(cmd, path, response.Content)
}
