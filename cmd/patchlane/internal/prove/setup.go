package prove

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func NewInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "init [DIR]",
		Short:             "Write a patchlane.yaml for a repository",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := server.InitTarget(cmp.Or(strings.Join(args, ""), "."))
			if err != nil {
				return cli.ExitWith(cli.ExitUsage, err)
			}
			return cli.PrintDone(cmd, "wrote", path)
		},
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
