package main

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "init [DIR]",
		Short:             "Write a patchlane.yaml for a repository",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := server.InitTarget(cmp.Or(strings.Join(args, ""), "."))
			if err != nil {
				return exitWith(exitUsage, err)
			}
			return printDone(cmd, "wrote", path)
		},
	}
}

func newDoctorCommand() *cobra.Command {
	return operatorCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Start a real sandbox, and say how to mend what is missing",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, config server.Config, _ []string) error {
		checks := server.Doctor(cmd.Context(), config)
		err := printResult(cmd, checks, func(out *screen.Screen) {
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
			return exitWith(exitInconclusive, nil)
		}
		return err
	})
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return printResult(cmd, map[string]string{"version": server.Version, "go": runtime.Version(), "platform": platform},
				func(out *screen.Screen) {
					out.Linef("patchlane %s (%s, %s)", server.Version, runtime.Version(), platform)
				})
		},
	}
}
