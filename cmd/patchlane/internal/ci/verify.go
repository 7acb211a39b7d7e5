package ci

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// gate is one run of "pr verify".
type gate struct {
	pullRequest
	rev, out string
	// prefix is the project's folder in its repository.
	prefix string
}

func newVerifyCommand() *cobra.Command {
	var g gate
	cmd := &cobra.Command{
		Use:   "verify [DIR] --fix REV --out DIR",
		Short: "Judge a pull request's change, as a check",
		Long: `Judge a pull request's change as "patchlane verify --fix" does, with the answers that its maintainers
gave. A change that is no bug fix exits with 0. The token needs only to read.

--out gets result.json, comment.md, code-quality.json and evidence.tar.gz.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return g.run(cmd, append(args, ".")[0]) },
	}
	g.addTo(cmd)
	cmd.Flags().IntVar(&g.number, "number", 0, "the pull request's `NUMBER`")
	cmd.Flags().StringVar(&g.rev, "fix", "", "judge this `REV`: a commit, or a range A..B")
	cmd.Flags().StringVar(&g.out, "out", "", "write the results to this new `DIR`")
	cmd.Flags().BoolVar(&g.comment.ReportOnly, "report-only", false, "exit with 0 whatever the verdict")
	cli.AddConfigFlags(cmd)
	return cmd
}

func (g *gate) run(cmd *cobra.Command, dir string) error {
	if g.rev == "" || g.out == "" {
		return cli.UsageErrorf("give --fix and --out")
	}
	// In a checkout, the change could have put a link there, or a result of its own.
	if err := os.Mkdir(g.out, 0o755); err != nil {
		return cli.UsageErrorf("--out needs a folder that does not exist yet: %w", err)
	}
	result, status := g.judgeInLog(cmd, dir)
	if err := cmd.Context().Err(); err != nil {
		return err
	}
	if g.forge == "github" {
		fmt.Fprint(cmd.OutOrStdout(), workflowCommands(annotationsOf(result, g.prefix)))
	}
	encoded, encodeErr := g.encode(result)
	quality, qualityErr := codeQuality(annotationsOf(result, g.prefix))
	err := errors.Join(encodeErr, qualityErr)
	for name, content := range map[string][]byte{"result.json": encoded, "comment.md": []byte(result.Markdown(g.comment)), "code-quality.json": quality} {
		err = errors.Join(err, os.WriteFile(filepath.Join(g.out, name), content, 0o644))
	}
	if err != nil || result.NoFix || g.comment.ReportOnly {
		return err
	}
	return cli.ExitWith(status, nil)
}

// judgeInLog shows the run and its result in the job's log, where a test's output must not pass for a
// command to the runner. That reads two streams in no fixed order, so everything goes to one.
func (g *gate) judgeInLog(cmd *cobra.Command, dir string) (result change.Result, status int) {
	cmd.SetErr(cmd.OutOrStdout())
	out := cli.Stdout(cmd)
	if g.forge == "github" {
		resume := rand.Text()
		out.Linef("::stop-commands::%s", resume)
		defer out.Linef("::%s::", resume)
	}
	incident, err := g.judge(cmd, dir)
	if err != nil {
		result, status = change.OfError(err), cli.ExitInconclusive
	} else {
		result, status = change.Of(incident), cli.IncidentStatus(incident)
	}
	if result.NoFix {
		out.Line(screen.Bold.Of("No bug fix to judge: "), screen.Plain.Of(text.Line(result.Reason, 500)))
	} else {
		result.Show(out, g.comment.Commit)
	}
	return result, status
}

func (g *gate) judge(cmd *cobra.Command, dir string) (*pb.Incident, error) {
	s, err := cli.StartLocal(cmd, server.LocalOptions{Dir: dir, OwnConfigOnly: true, Change: &server.ChangeOptions{Rev: g.rev}})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	request := &pb.TriggerIncidentRequest{Subject: &pb.TriggerIncidentRequest_Finding{Finding: change.Finding(s.Local)}}
	if names, by := g.answers(cmd); len(names) > 0 {
		// The evidence names the caller as whoever answered.
		defer s.Client.Close()
		maintainers, err := s.ClientFor(cmd.Context(), &pb.Caller{Name: "ci for " + g.forge + ":" + strings.Join(by, ","), Role: pb.Role_ROLE_ADMIN})
		if err != nil {
			return nil, err
		}
		s.Client, request.Accept = maintainers, names
	}
	incident, err := cli.RunChange(cmd, s, request)
	if err != nil {
		return nil, cli.Explained{Call: err}
	}
	g.prefix = incident.GetBase().GetPrefix()
	if err := cli.Download(cmd, s, incident.Id, pb.EvidencePart_EVIDENCE_PART_BUNDLE, filepath.Join(g.out, "evidence.tar.gz")); err != nil {
		// A missing bundle spoils a success, but never changes why a run failed.
		if cli.IncidentStatus(incident) == cli.ExitDone {
			return nil, err
		}
		g.comment.EvidenceURL = ""
	}
	return incident, nil
}

// answers goes on without any that cannot be read, which leaves their questions open.
func (g *gate) answers(cmd *cobra.Command) (names, by []string) {
	if g.number == 0 {
		return nil, nil
	}
	out := cli.Stdout(cmd)
	if g.settings.Token == "" {
		out.Linef("Maintainers' answers are not read, since %s is not set.", tokenVariable)
		return nil, nil
	}
	thread, err := g.thread()
	if err != nil {
		out.Linef("Maintainers' answers cannot be read: %v", err)
		return nil, nil
	}
	answers, err := thread.Answers(cmd.Context())
	if err != nil {
		out.Linef("Maintainers' answers cannot be read: %v", err)
	}
	for _, why := range answers.Ignored {
		out.Linef("An answer does not count: %s.", why)
	}
	return answers.Names, answers.By
}
