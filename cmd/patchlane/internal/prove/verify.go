package prove

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

type verifyFlags struct {
	proveFlags
	change              server.ChangeOptions
	patchFile, markdown string
}

// NewVerifyCommand judges the working tree, a commit or a patch.
func NewVerifyCommand() *cobra.Command {
	var flags verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [DIR] [--fix REV | --test NAME --patch FILE]",
		Short: "Prove or refute a bug fix",
		Long: `Prove or refute a bug fix in the repository in DIR, which is left untouched.

By itself it judges the working tree, untracked files included, against the point where the branch
left the default one, or against HEAD on that branch. The tests that changed must fail without the
rest of the change, and pass with it. --fix judges a commit or range in the same way.

With --patch, the working tree has the bug and the patch is laid over it.`,
		Example: "  patchlane verify\n  patchlane verify --fix origin/main..HEAD --markdown comment.md\n" +
			"  patchlane verify --test TestRefund --patch refund.diff --bundle evidence.tar.gz",
		RunE: flags.run,
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&flags.patchFile, "patch", "", "judge the unified diff in this `FILE`, or on standard input for -")
	cmd.Flags().StringVar(&flags.change.Rev, "fix", "", "judge this `REV`: a commit, or a range A..B")
	cmd.Flags().StringVar(&flags.change.Base, "base", "", "judge the working tree from where it left this `BRANCH` or commit (default: the default branch)")
	cmd.Flags().StringVar(&flags.markdown, "markdown", "", "also write the verdict to `FILE`, as a short comment for a pull request")
	cmd.MarkFlagsMutuallyExclusive("fix", "patch", "base")
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	patch, err := f.subject(cmd)
	if err != nil {
		return err
	}
	if f.markdown == "-" {
		return cli.UsageErrorf("--markdown needs a file, since standard output carries the result")
	}
	if f.markdown != "" {
		if err := cli.CheckOutput(f.markdown); err != nil {
			return err
		}
	}
	var result *change.Result
	err = f.prove(cmd, args, patch, func(incident *pb.Incident) error {
		result = new(change.Of(incident))
		return cmp.Or(cli.PrintResult(cmd, incident, func(out *screen.Screen) {
			if cli.WantsDetail(cmd) {
				out.Evidence(incident)
				result.ShowVerdict(out, "")
			} else {
				result.Show(out, "")
			}
			if incident.Patch.GetDependency() != nil && cli.IncidentStatus(incident) == cli.ExitDone {
				out.Line(screen.Faint.Ofs("To apply the delivered form: patchlane show %s --local --diff | git apply", incident.Id))
			}
		}), cli.ExitWith(cli.IncidentStatus(incident), nil))
	})
	if f.markdown == "" {
		return err
	}
	// An earlier run's file must not pass for this one's.
	if result == nil {
		result = new(change.OfError(err))
	}
	return cmp.Or(os.WriteFile(f.markdown, []byte(result.Markdown(change.Comment{})), 0o644), err)
}

// subject returns the patch that was given, or else chooses the change to judge.
func (f *verifyFlags) subject(cmd *cobra.Command) ([]byte, error) {
	// An empty variable in a script must not have something else judged.
	for flag, value := range map[string]string{"patch": f.patchFile, "fix": f.change.Rev, "base": f.change.Base} {
		if cmd.Flags().Changed(flag) && value == "" {
			return nil, cli.UsageErrorf("--%s is empty", flag)
		}
	}
	switch {
	case f.patchFile == "" && (f.findingFile != "" || f.finding.ForAFile()):
		return nil, cli.UsageErrorf("--finding and its flags go only with --patch")
	case f.patchFile == "" && f.finding.Dependency != "":
		return nil, cli.UsageErrorf("--dependency needs --patch, since no commit holds a dependency's source")
	case f.patchFile == "":
		f.change.Tests = f.finding.Tests
		f.local.Change = &f.change
		return nil, nil
	case len(f.finding.Tests) == 0 && f.findingFile == "":
		return nil, cli.UsageErrorf("--patch needs --test NAME or --finding FILE, to show the bug")
	}
	return cli.ReadPatch(cmd, f.patchFile)
}
