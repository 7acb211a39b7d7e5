// Package agent holds the command for coding agents.
package agent

import (
	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
)

func NewMCPCommand() *cobra.Command {
	return cli.IncidentCommand(&cobra.Command{
		Use:   "mcp ID",
		Short: "Print the MCP configuration that makes your own agent an incident's engineer",
		Long: `Print the MCP configuration that makes your own agent an incident's engineer.

The incident must have the "external" engineer. The token in the configuration opens that incident's
tools and nothing else. You become an author of the patch, so someone else must approve it.`,
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		if s.Local != nil {
			return cli.UsageErrorf("an agent needs a server that outlasts this command: use \"patchlane serve\", or \"patchlane fix --engineer external\"")
		}
		return cli.ShowMCPConfig(cmd, s, cli.Stdout(cmd), id)
	})
}
