// Package operate holds the commands that run a server and keep its data.
package operate

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func NewServeCommand() *cobra.Command {
	var listen string
	var publicDemo bool
	cmd := cli.OperatorCommand(&cobra.Command{
		Use:   "serve",
		Short: "Run the API, the dashboard and the workers",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, config server.Config, _ []string) error {
		config.Listen = cmp.Or(listen, config.Listen)
		if cmd.Flags().Changed("public-demo") {
			config.PublicDemo = publicDemo
		}
		return server.Serve(cmd.Context(), config, func(ready server.Ready) {
			out := cli.Stdout(cmd)
			if cli.WantsJSON(cmd) {
				_ = out.JSONLine(map[string]string{"url": ready.URL})
				return
			}
			out.Line(screen.Plain.Of("Patchlane is listening on "), screen.Accent.Of(ready.URL))
			if err := out.SignInLink("Open the dashboard:", ready.SignIn); err != nil {
				cli.Stderr(cmd).Linef("There is no sign-in link: %v", err)
			}
		})
	})
	cmd.Flags().StringVar(&listen, "listen", "", "listen on this `ADDR` (default: the configuration's, or 127.0.0.1:8080)")
	cmd.Flags().BoolVar(&publicDemo, "public-demo", false, "let visitors with no token read and replay the demo bank's incidents")
	return cmd
}
