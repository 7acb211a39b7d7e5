package cli

import (
	"crypto/sha256"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

func AddBundleFlags(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "bundle", "", "save the signed evidence to `FILE` (tar.gz)")
	cmd.Flags().Bool("include-held-out", false, "put the held-out tests' source in the evidence")
	cmd.Flags().Bool("include-dependencies", false, "put the dependencies in the evidence, for a re-run with no network")
}

// Download saves a part of the evidence, unless path is empty.
func Download(cmd *cobra.Command, s *Session, id string, part pb.EvidencePart, path string) error {
	if path == "" {
		return nil
	}
	if err := CheckOutput(path); err != nil {
		return err
	}
	request := &pb.GetEvidenceRequest{IncidentId: id, Part: part}
	request.IncludeHeldOut, _ = cmd.Flags().GetBool("include-held-out")
	request.IncludeDependencies, _ = cmd.Flags().GetBool("include-dependencies")
	response, err := s.GetEvidence(cmd.Context(), request)
	if err != nil {
		return fmt.Errorf("the %s: %w", wording.Of(part), err)
	}
	if fmt.Sprintf("%x", sha256.Sum256(response.Content)) != response.Sha256 {
		return fmt.Errorf("the %s does not match its digest", wording.Of(part))
	}
	if path == "-" && part == pb.EvidencePart_EVIDENCE_PART_REVERSALS && screen.IsTerminal(cmd.OutOrStdout()) {
		Stdout(cmd).Line(screen.Plain.Of(string(response.Content)))
		return nil
	}
	return WriteOutput(cmd, path, response.Content)
}
