package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return cli.PrintResult(cmd, map[string]string{"version": server.Version, "go": runtime.Version(), "platform": platform},
				func(out *screen.Screen) {
					out.Linef("patchlane %s (%s, %s)", server.Version, runtime.Version(), platform)
				})
		},
	}
}
