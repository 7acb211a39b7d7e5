package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// proveFlags are what fix and verify share.
type proveFlags struct {
	local       server.LocalOptions
	finding     findingFlags
	findingFile string
	engineers   []string
	bundle      string
}

func (f *proveFlags) addTo(cmd *cobra.Command) {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.Flags().StringVar(&f.findingFile, "finding", "", "take the bug and its reproducer from this `FILE`: a finding or a crash report")
	cmd.Flags().StringVar(&f.local.HeldOut, "held-out", "", "also judge by the tests in this `DIR`, which no engineer sees")
	cmd.Flags().StringVar(&f.local.TargetConfig, "target-config", "", "use this `FILE` in place of the repository's patchlane.yaml")
	f.finding.addReproducerFlags(cmd)
	addBundleFlags(cmd, &f.bundle)
	addVerboseFlag(cmd)
	addConfigFlags(cmd)
}

func newFixCommand() *cobra.Command {
	var flags proveFlags
	cmd := &cobra.Command{
		Use:   "fix [DIR] --test NAME",
		Short: "Find and prove a fix for a failing test",
		Long: `Find and prove a fix for a bug in the working tree of DIR, which is left untouched.
Only a verified diff goes to standard output. Progress and evidence go to standard error.`,
		Example: "  patchlane fix --test TestRefund | git apply\n  patchlane fix ../shop --finding bug.yaml --held-out ../shop-checks --engineer model",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.prove(cmd, args, nil, func(incident *pb.Incident) error {
				stderr(cmd).Evidence(incident)
				stderr(cmd).Conclusion(incident)
				status := incidentStatus(incident)
				if incident.Outcome.GetCause() == pb.Cause_CAUSE_ALREADY_GREEN {
					status = exitUsage
				}
				var err error
				if wantsJSON(cmd) {
					err = stdout(cmd).JSON(incident)
				} else if status == exitDone {
					stderr(cmd).Line()
					err = printDiff(cmd, incident)
				}
				return cmp.Or(err, exitWith(status, nil))
			})
		},
	}
	flags.addTo(cmd)
	addEngineerFlag(cmd, &flags.engineers)
	cmd.MarkFlagsOneRequired("test", "finding")
	return cmd
}

func newVerifyCommand() *cobra.Command {
	var flags proveFlags
	var patchFile string
	cmd := &cobra.Command{
		Use:   "verify [DIR] (--test NAME --patch FILE | --fix REV)",
		Short: "Prove or refute anyone's patch",
		Long: `Prove or refute anyone's patch against the repository in DIR, which is left untouched.

With --patch, the working tree has the bug and the patch is laid over it. With --fix, the commit's
test changes are the reproducer and the rest of it is the patch.`,
		Example: "  patchlane verify --test TestRefund --patch refund.diff --bundle evidence.tar.gz\n  patchlane verify --fix origin/main..HEAD",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var patch []byte
			switch {
			case flags.local.Fix != "":
			case len(flags.local.Accept) > 0:
				return usageErrorf("--accept goes only with --fix")
			case patchFile == "":
				return usageErrorf("--patch needs a file, and --fix a commit or range")
			case len(flags.finding.tests) == 0 && flags.findingFile == "":
				return usageErrorf("--patch needs --test NAME or --finding FILE, to show the bug")
			default:
				if patch, err = readPatch(cmd, patchFile); err != nil {
					return err
				}
			}
			return flags.prove(cmd, args, patch, func(incident *pb.Incident) error {
				return cmp.Or(printResult(cmd, incident, func(out *screen.Screen) {
					out.Evidence(incident)
					out.Conclusion(incident)
				}), exitWith(incidentStatus(incident), nil))
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&patchFile, "patch", "", "judge the unified diff in this `FILE`, or on standard input for -")
	cmd.Flags().StringVar(&flags.local.Fix, "fix", "", "judge this `REV`: a commit, or a range A..B")
	cmd.Flags().StringArrayVar(&flags.local.Accept, "accept", nil, "with --fix, let the change remove or break the old test of this `NAME`; repeats")
	cmd.MarkFlagsOneRequired("patch", "fix")
	for _, flag := range []string{"patch", "test", "finding"} {
		cmd.MarkFlagsMutuallyExclusive("fix", flag)
	}
	return cmd
}

// prove runs one incident against a folder, reports it, and saves its bundle.
func (f *proveFlags) prove(cmd *cobra.Command, args []string, patch []byte, report func(*pb.Incident) error) error {
	f.local.Dir = "."
	if len(args) > 0 {
		f.local.Dir = args[0]
	}
	if info, err := os.Stat(f.local.Dir); err != nil || !info.IsDir() {
		return usageErrorf("%q is not a folder", f.local.Dir)
	}
	for flag, path := range map[string]string{"held-out": f.local.HeldOut, "target-config": f.local.TargetConfig} {
		if _, err := os.Stat(path); path != "" && errors.Is(err, fs.ErrNotExist) {
			return usageErrorf("--%s: %s does not exist", flag, path)
		}
	}
	if f.bundle == "-" {
		return usageErrorf("--bundle needs a file, since standard output carries the result")
	}
	if f.bundle != "" {
		if err := checkOutput(f.bundle); err != nil {
			return err
		}
	}
	s, err := startLocal(cmd, f.local)
	if err != nil {
		return err
	}
	defer s.Close()
	finding, err := f.describe(cmd.Name(), s.local, patch)
	if err != nil {
		return err
	}
	incident, err := runIncident(cmd, s, &pb.TriggerIncidentRequest{
		Subject:   &pb.TriggerIncidentRequest_Finding{Finding: finding},
		Engineers: f.engineers,
	})
	if err != nil {
		return err
	}
	result := report(incident)
	if err := download(cmd, s, incident.Id, pb.EvidencePart_EVIDENCE_PART_BUNDLE, f.bundle); err != nil {
		// A missing bundle spoils a success, but never changes why a run failed.
		exit, failed := errors.AsType[exitError](result)
		if !failed {
			exit.status = exitInconclusive
		}
		return exitWith(exit.status, err)
	}
	return result
}

// describe builds the finding that the flags stand for.
func (f *proveFlags) describe(verb string, local *server.Local, patch []byte) (*pb.Finding, error) {
	if f.local.Fix != "" {
		return &pb.Finding{
			Target:         local.Target,
			Title:          text.Line("The fix in "+f.local.Fix, maxTitle),
			Reproducer:     local.FixReproducer,
			CandidatePatch: local.FixPatch,
		}, nil
	}
	f.finding.target = local.Target
	if f.findingFile == "" {
		f.finding.title = cmp.Or(f.finding.title, text.Line("Failing: "+strings.Join(f.finding.tests, ", "), maxTitle))
	}
	findings, err := f.finding.read(f.findingFile)
	if err != nil {
		return nil, err
	}
	if len(findings) != 1 {
		return nil, usageErrorf("%s holds %s, and %s takes one", f.findingFile, text.Count(len(findings), "finding"), verb)
	}
	// Joining an earlier incident would report on another tree or patch than this one.
	findings[0].DedupKey = ""
	if patch != nil {
		findings[0].CandidatePatch = patch
	}
	return findings[0], nil
}
