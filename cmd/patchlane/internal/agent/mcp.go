// Package agent holds the command for coding agents.
package agent

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/server"
)

// NewMCPCommand serves the working tree to an agent, or connects one to an incident.
func NewMCPCommand() *cobra.Command {
	t := tools{runs: &runs{local: server.LocalOptions{OwnConfigOnly: true}}}
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:   "mcp [ID]",
		Short: "Let your coding agent prove its fixes, as an MCP server",
		Long: `Let your coding agent prove its fixes. This is an MCP server on standard input and output, with the
tools "reproduce" and "verify". They judge the working tree as "patchlane verify" does.

With an ID, it prints the MCP configuration that makes your agent that incident's engineer instead.
The incident must have the "external" engineer. The token in the configuration opens that incident's
tools and nothing else. You become an author of the patch, so someone else must approve it.`,
		Example: "  claude mcp add patchlane -- patchlane mcp\n  codex mcp add patchlane -- patchlane mcp",
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		if s.Local != nil {
			return cli.UsageErrorf("an agent needs a server that outlasts this command: use \"patchlane serve\", or \"patchlane fix --engineer external\"")
		}
		return cli.ShowMCPConfig(cmd, s, cli.Stdout(cmd), id)
	})
	forIncident := cmd.RunE
	cmd.Args, cmd.RunE = cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return forIncident(cmd, args)
		}
		return t.run(cmd)
	}
	t.runs.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&t.runs.local.Dir, "dir", ".", "the project's `DIR`")
	flags.StringVar(&t.runs.base, "base", "", "judge the working tree from where it left this `BRANCH` or commit (default: the default branch)")
	flags.StringVar(&t.runs.local.HeldOut, "held-out", "", "also judge by the tests in this `DIR`, of which the agent learns only whether they passed")
	flags.StringVar(&t.runs.local.TargetConfig, "target-config", "", "use this `FILE`, as it is now, in place of the repository's patchlane.yaml")
	flags.DurationVar(&t.wait, "wait", 45*time.Second, "after this `TIME`, a call returns and asks to be made again, while its run goes on")
	cli.AddConfigFlags(cmd)
	return cmd
}

// run reads the settings once, so that the agent cannot change them afterwards.
func (t tools) run(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("url") || cmd.Flags().Changed("token") {
		return cli.UsageErrorf("--url and --token go only with an incident's ID")
	}
	if t.runs.config, err = cli.LoadConfig(cmd); err != nil {
		return err
	}
	if settings := t.runs.local.TargetConfig; settings != "" {
		content, readErr := os.ReadFile(settings)
		folder, err := os.MkdirTemp("", "patchlane-mcp-")
		defer os.RemoveAll(folder)
		t.runs.local.TargetConfig = filepath.Join(folder, filepath.Base(settings))
		if err := errors.Join(readErr, err); err != nil {
			return err
		}
		if err := os.WriteFile(t.runs.local.TargetConfig, content, 0o400); err != nil {
			return err
		}
	}
	return t.serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
}
