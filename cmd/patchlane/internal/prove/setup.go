package prove

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

func NewInitCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:               "init [DIR]",
		Short:             "Write a patchlane.yaml for a repository, and try it",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}, func(cmd *cobra.Command, config server.Config, args []string) error {
		path, err := server.InitTarget(cmd.Context(), cmp.Or(strings.Join(args, ""), "."))
		if err != nil {
			return cli.ExitWith(cli.ExitUsage, err)
		}
		result := initResult{Wrote: path}
		progress := func(line string) { cli.Stderr(cmd).Line(screen.Faint.Of(line)) }
		if suite, err := server.TryTarget(cmd.Context(), config, filepath.Dir(path), progress); err != nil {
			result.NotRun = err.Error()
		} else {
			result.Suite = &suite
		}
		return cli.PrintResult(cmd, result, result.show)
	})
}

type initResult struct {
	Wrote string `json:"wrote"`
	// Suite is nil where the tests did not run, and NotRun then says why.
	Suite  *server.SuiteSummary `json:"suite,omitempty"`
	NotRun string               `json:"not_run,omitempty"`
}

func (r initResult) show(out *screen.Screen) {
	out.Linef("Wrote %s", r.Wrote)
	if r.Suite == nil {
		out.Paragraph(screen.Warn, "With it, the tests do not run yet: "+r.NotRun)
		return
	}
	out.Linef("In a sandbox, with the %s runner: %s passed, %d failed, %d skipped", r.Suite.Runner, text.Count(r.Suite.Passed, "test"), r.Suite.Failed, r.Suite.Skipped)
	for _, trouble := range r.Suite.Troubles {
		out.Paragraph(screen.Warn, trouble)
	}
}

func NewDoctorCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Start a real sandbox, and say how to mend what is missing",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, config server.Config, _ []string) error {
		checks := server.Doctor(cmd.Context(), config)
		err := cli.PrintResult(cmd, checks, func(out *screen.Screen) {
			var rows [][]screen.Span
			for _, check := range checks {
				mark := screen.Good.Of("✓ ok")
				if !check.OK {
					mark = screen.Bad.Of("✗ failed")
				}
				rows = append(rows, []screen.Span{mark, screen.Plain.Of(check.Name), screen.Faint.Of(check.Detail)})
			}
			out.Table(nil, rows)
			for _, check := range checks {
				if check.Remedy != "" {
					out.Heading("To mend: " + check.Name)
					out.Linef("%s", check.Remedy)
				}
			}
		})
		if err == nil && slices.ContainsFunc(checks, func(check server.Check) bool { return !check.OK }) {
			return cli.ExitWith(cli.ExitInconclusive, nil)
		}
		return err
	})
}
