package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func init() { register(newServeCommand) }

func newServeCommand() *cobra.Command {
	var listen string
	var publicDemo bool
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: groupOperate,
		Short:   "Run the API, the dashboard and the workers",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			config.Listen = cmp.Or(listen, config.Listen)
			if cmd.Flags().Changed("public-demo") {
				config.PublicDemo = publicDemo
			}
			return server.Serve(cmd.Context(), config, func(ready server.Ready) {
				out := stdout(cmd)
				if wantsJSON(cmd) {
					_ = out.JSONLine(map[string]string{"url": ready.URL})
					return
				}
				out.Line(screen.Plain.Of("Patchlane is listening on "), screen.Accent.Of(ready.URL))
				// The link makes an admin of whoever reads it, so it stays out of logs.
				if !screen.IsTerminal(cmd.OutOrStdout()) {
					return
				}
				if link, err := ready.SignIn(); err != nil {
					stderr(cmd).Linef("There is no sign-in link: %v", err)
				} else {
					out.Line(screen.Plain.Of("Sign in to the dashboard, once: "), screen.Accent.Of(link))
				}
			})
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "listen on this `ADDR` (default: the configuration's, or 127.0.0.1:8080)")
	cmd.Flags().BoolVar(&publicDemo, "public-demo", false, "let visitors with no token read and replay the demo bank's incidents")
	addConfigFlags(cmd)
	return cmd
}

// operatorCommand gives an action the server's configuration. It works on the database, so it needs
// neither a running server nor a token.
func operatorCommand(cmd *cobra.Command, action func(cmd *cobra.Command, config server.Config, args []string) error) *cobra.Command {
	addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		return action(cmd, config, args)
	}
	return cmd
}
