// Package prove holds the commands that fix and prove on this machine.
package prove

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// proveFlags are what fix and verify share.
type proveFlags struct {
	local       server.LocalOptions
	finding     cli.FindingFlags
	findingFile string
	engineers   []string
	bundle      string
	accept      []string
}

func (f *proveFlags) addTo(cmd *cobra.Command) {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.Flags().StringVar(&f.findingFile, "finding", "", "take the bug and its reproducer from this `FILE`: a finding, a stack trace, a Sentry event or a crash report")
	cmd.Flags().StringVar(&f.local.HeldOut, "held-out", "", "also judge by the tests in this `DIR`, which no engineer sees")
	cmd.Flags().StringVar(&f.local.TargetConfig, "target-config", "", "use this `FILE` in place of the repository's patchlane.yaml")
	f.finding.AddReproducerFlags(cmd)
	cli.AddAcceptFlag(cmd, &f.accept)
	cli.AddExamplesFlag(cmd)
	cli.AddWriteTestsFlag(cmd)
	cli.AddBundleFlags(cmd, &f.bundle)
	cli.AddVerboseFlag(cmd)
	cli.AddConfigFlags(cmd)
}

func NewFixCommand() *cobra.Command {
	var flags proveFlags
	cmd := &cobra.Command{
		Use:   "fix [DIR] (--test NAME | --description TEXT | --finding FILE)",
		Short: "Find and prove a fix for a failing test or a reported bug",
		Long: `Find and prove a fix for a bug in the working tree of DIR, which is left untouched.
With no failing test, the model, droid or external engineer first writes one, and the diff holds it.
Only a verified diff goes to standard output. Progress and evidence go to standard error.`,
		Example: "  patchlane fix --test TestRefund | git apply\n  patchlane fix --description \"A refund can exceed its order\"\n  patchlane fix ../shop --finding bug.yaml --held-out ../shop-checks --engineer model",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.prove(cmd, args, nil, func(incident *pb.Incident) error {
				cli.Stderr(cmd).Evidence(incident)
				status := cli.IncidentStatus(incident)
				if status == cli.ExitNeedsReview || status == cli.ExitDone && incident.Patch.GetDependency() != nil {
					cli.Stderr(cmd).Patch(incident.Patch)
				}
				showEnding(cli.Stderr(cmd), incident)
				if incident.Outcome.GetCause() == pb.Cause_CAUSE_ALREADY_GREEN {
					status = cli.ExitUsage
				}
				var err error
				if cli.WantsJSON(cmd) {
					err = cli.Stdout(cmd).JSON(incident)
				} else if status == cli.ExitDone {
					cli.Stderr(cmd).Line()
					err = cli.PrintDiff(cmd, incident)
				}
				return cmp.Or(err, cli.ExitWith(status, nil))
			})
		},
	}
	flags.addTo(cmd)
	cli.AddEngineerFlag(cmd, &flags.engineers)
	cmd.Flags().StringVar(&flags.finding.Description, "description", "", "the bug in your own words, as `TEXT` that may hold a stack trace")
	cmd.MarkFlagsOneRequired("test", "finding", "description")
	return cmd
}

// showEnding gives the verdict on the last patch, or says why there is none.
func showEnding(out *screen.Screen, incident *pb.Incident) {
	if incident.Verification.GetVerdict() != pb.Verdict_VERDICT_UNSPECIFIED {
		change.Of(incident).ShowVerdict(out, "")
	}
	reason, said := incident.Outcome.GetReason(), incident.Verification.GetReason()
	if reason != "" && (said == "" || !strings.HasSuffix(reason, said)) {
		out.Heading("Not fixed")
		out.Paragraph(screen.Plain, reason)
	}
}

// prove runs one incident against a folder, reports it, and saves its bundle.
func (f *proveFlags) prove(cmd *cobra.Command, args []string, patch []byte, report func(*pb.Incident) error) error {
	f.local.Dir = "."
	if len(args) > 0 {
		f.local.Dir = args[0]
	}
	if info, err := os.Stat(f.local.Dir); err != nil || !info.IsDir() {
		return cli.UsageErrorf("%q is not a folder", f.local.Dir)
	}
	for flag, path := range map[string]string{"held-out": f.local.HeldOut, "target-config": f.local.TargetConfig} {
		if _, err := os.Stat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
			return cli.UsageErrorf("--%s: %s does not exist", flag, path)
		}
	}
	if f.bundle == "-" {
		return cli.UsageErrorf("--bundle needs a file, since standard output carries the result")
	}
	if f.bundle != "" {
		if err := cli.CheckOutput(f.bundle); err != nil {
			return err
		}
	}
	f.local.Patch, f.local.FindProject = patch, f.findingFile == "" && f.finding.Dependency == ""
	examples, err := cli.ExampleOptions(cmd)
	if err != nil {
		return err
	}
	s, err := cli.StartLocal(cmd, f.local)
	if err != nil {
		return err
	}
	defer s.Close()
	finding, err := f.describe(cmd.Name(), s.Local)
	if err != nil {
		return err
	}
	finding.Examples = cmp.Or(examples, finding.Examples)
	incident, err := cli.RunChange(cmd, s, &pb.TriggerIncidentRequest{
		Subject:   &pb.TriggerIncidentRequest_Finding{Finding: finding},
		Engineers: f.engineers,
		Accept:    f.accept,
	})
	if err != nil {
		return err
	}
	result := report(incident)
	if s.Local.Change != nil && s.Local.Change.Uncommitted {
		cli.Stderr(cmd).Line(screen.Warn.Of("The working tree has uncommitted changes, which were not judged. \"patchlane verify\" with no --fix judges them too."))
	}
	written := cli.WriteTests(cmd, incident.Verification)
	if err := errors.Join(written, cli.Download(cmd, s, incident.Id, pb.EvidencePart_EVIDENCE_PART_BUNDLE, f.bundle)); err != nil {
		// A missing file spoils a success, but never changes why a run failed.
		exit, failed := errors.AsType[cli.ExitError](result)
		if !failed {
			exit.Status = cli.ExitInconclusive
		}
		return cli.ExitWith(exit.Status, err)
	}
	return result
}

// describe builds the finding that the flags stand for.
func (f *proveFlags) describe(verb string, local *server.Local) (*pb.Finding, error) {
	if local.Change != nil {
		finding := change.Finding(local)
		finding.Reproducer.Hang = f.finding.Hang
		return finding, nil
	}
	f.finding.Target = local.Target
	if f.findingFile == "" && len(f.finding.Tests) > 0 {
		f.finding.Title = cmp.Or(f.finding.Title, text.Line("Failing: "+strings.Join(f.finding.Tests, ", "), cli.MaxTitle))
	}
	findings, err := f.finding.Read(f.findingFile)
	if err != nil {
		return nil, err
	}
	if len(findings) != 1 {
		return nil, cli.UsageErrorf("%s holds %s, and %s takes one", f.findingFile, text.Count(len(findings), "finding"), verb)
	}
	// Joining an earlier incident would report on another tree or patch than this one.
	findings[0].DedupKey = ""
	if local.Patch != nil {
		findings[0].CandidatePatch = local.Patch
	}
	return findings[0], nil
}
