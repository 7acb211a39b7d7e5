package prove

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
)

func NewEvidenceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "evidence", Short: "Check an evidence bundle, or run its proof again"}
	cmd.AddCommand(newEvidenceCheckCommand(), newEvidenceRerunCommand(), newEvidenceKeyCommand())
	return cmd
}

// bundleCommand gives cmd what every command that reads a bundle needs.
func bundleCommand(cmd *cobra.Command, options *server.EvidenceOptions, action func(server.Config) error) *cobra.Command {
	cmd.Flags().StringArrayVar(&options.Keys, "key", nil, "trust the public key in this `FILE`, instead of this installation's own (repeats)")
	cmd.Args = cobra.ExactArgs(1)
	return cli.OperatorCommand(cmd, func(_ *cobra.Command, config server.Config, args []string) error {
		options.Bundle = args[0]
		return action(config)
	})
}

func newEvidenceCheckCommand() *cobra.Command {
	var options server.EvidenceOptions
	cmd := &cobra.Command{
		Use:   "check BUNDLE",
		Short: "Check a bundle's hashes and signature",
		Long: `Names every file that was changed, removed or added since the bundle was signed, and says who signed.
Anyone can sign a bundle of their own, so the exit status is 0 only if it is intact and its signer is trusted.`,
	}
	return bundleCommand(cmd, &options, func(config server.Config) error {
		inspection, err := server.CheckEvidence(cmd.Context(), config, options)
		if err != nil {
			return err
		}
		if err := cli.PrintResult(cmd, inspection, func(out *screen.Screen) { showInspection(out, inspection) }); err != nil {
			return err
		}
		if !inspection.Intact() || !inspection.Trusted {
			return cli.ExitWith(cli.ExitRejected, nil)
		}
		return nil
	})
}

func showInspection(out *screen.Screen, inspection *server.Inspection) {
	if !inspection.Intact() {
		out.Line(screen.Bad.Of("The bundle was altered after it was signed:"))
		for _, problem := range inspection.Problems {
			out.Linef("  %s", text.Line(problem, 300))
		}
		return
	}
	out.Linef("Intact: all %d files match the signed manifest.", inspection.Files)
	if inspection.Trusted {
		out.Line(screen.Plain.Ofs("Signed by %s, ", inspection.Signer), screen.Good.Of("a trusted key."))
	} else {
		out.Line(screen.Plain.Ofs("Signed by %s, ", inspection.Signer), screen.Warn.Of("which is not a trusted key."))
		out.Linef(`Ask its sender for the output of "patchlane evidence key", and pass that file with --key.`)
	}
	claim := inspection.Claim
	out.Line(screen.Plain.Ofs("It records incident %s on %s: ", text.Line(claim.IncidentID, 64), text.Line(claim.Target, 64)),
		screen.Verdict(pb.Verdict(pb.Verdict_value[claim.Verdict]), pb.Strength(pb.Strength_value[claim.Strength])))
	if claim.Verdict == pb.Verdict_VERDICT_NEEDS_REVIEW.String() && claim.OpenQuestions == 0 {
		out.Paragraph(screen.Plain, "Its approver answered every question.")
	}
	suite := &pb.TestComparison{FailedOnBothSides: claim.FailedOnBothSides, SkippedOnBothSides: claim.SkippedOnBothSides}
	if untested := wording.Untested(suite); untested != "" {
		out.Paragraph(screen.Warn, untested+".")
	}
}

func newEvidenceRerunCommand() *cobra.Command {
	var options server.EvidenceOptions
	cmd := &cobra.Command{
		Use:   "rerun BUNDLE",
		Short: "Run a bundle's proof again in a sandbox",
		Long: `Checks the bundle, then repeats its proof on this machine with no server, and names any leg that it
could not repeat. The exit status is that of the new verdict: 0 verified, 1 rejected, 3 inconclusive,
4 needs review.`,
	}
	cmd.Flags().StringVar(&options.HeldOut, "held-out", "", "a `DIR` of the held-out files that the bundle left out")
	cmd.Flags().BoolVar(&options.Online, "online", false, "let a bundle whose signer is not trusted fetch its dependencies")
	return bundleCommand(cmd, &options, func(config server.Config) error {
		progress := cli.Stderr(cmd)
		options.Progress = func(line string) { progress.Line(screen.Faint.Of(text.Ends(line, 200))) }
		inspection, repetition, err := server.RerunEvidence(cmd.Context(), config, options)
		if err != nil {
			return err
		}
		if repetition == nil {
			err := cli.PrintResult(cmd, rerunJSON{Check: inspection}, func(out *screen.Screen) { showInspection(out, inspection) })
			return errors.Join(err, cli.ExitWith(cli.ExitRejected, nil))
		}
		measured, err := protojson.Marshal(repetition.Measured)
		if err == nil {
			err = cli.PrintResult(cmd, rerunJSON{inspection, measured, repetition.NotRepeated}, func(out *screen.Screen) {
				showInspection(out, inspection)
				showRepetition(out, repetition)
			})
		}
		return cmp.Or(err, cli.ExitWith(cli.VerdictStatus(repetition.Measured.GetVerdict()), nil))
	})
}

type rerunJSON struct {
	Check        *server.Inspection `json:"check"`
	Verification json.RawMessage    `json:"verification,omitempty"`
	NotRepeated  []string           `json:"notRepeated"`
}

func showRepetition(out *screen.Screen, repetition *server.Repetition) {
	measured := repetition.Measured
	out.Verification(measured, nil)
	out.Line()
	out.Judgement("Run again here: ", measured)
	if len(repetition.NotRepeated) > 0 {
		out.Heading("Not repeated")
	}
	for _, leg := range repetition.NotRepeated {
		out.Paragraph(screen.Warn, leg)
	}
	answered := repetition.Recorded.GetVerdict() == pb.Verdict_VERDICT_NEEDS_REVIEW && measured.Verdict == pb.Verdict_VERDICT_VERIFIED
	if measured.Verdict != repetition.Recorded.GetVerdict() && !answered && measured.Verdict != pb.Verdict_VERDICT_INCONCLUSIVE {
		out.Heading("This is not the verdict that the bundle records.")
	}
}

func newEvidenceKeyCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:   "key",
		Short: "Print the public key with which others can check this installation's bundles",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, config server.Config, _ []string) error {
		key, err := server.PublicKey(cmd.Context(), config)
		if err != nil {
			return err
		}
		return cli.PrintResult(cmd, map[string]string{"publicKey": string(key)}, func(*screen.Screen) { fmt.Fprintf(cmd.OutOrStdout(), "%s", key) })
	})
}
