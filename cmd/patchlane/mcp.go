package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/client"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func newMCPCommand() *cobra.Command {
	return incidentCommand(&cobra.Command{
		Use:   "mcp ID",
		Short: "Print the MCP configuration that makes your own agent an incident's engineer",
		Long: `Print the MCP configuration that makes your own agent an incident's engineer.

The incident must have the "external" engineer. The token in the configuration opens that incident's
tools and nothing else. You become an author of the patch, so someone else must approve it.`,
	}, func(cmd *cobra.Command, s *session, id string) error {
		if s.local != nil {
			return usageErrorf("an agent needs a server that outlasts this command: use \"patchlane serve\", or \"patchlane fix --engineer external\"")
		}
		return showMCPConfig(cmd, s, stdout(cmd), id)
	})
}

// offerToExternalEngineer says how to connect an agent, if the incident will wait for one.
func offerToExternalEngineer(cmd *cobra.Command, s *session, incident *pb.Incident) error {
	if !slices.Contains(incident.Engineers, externalEngineer) || !client.Working(incident) || len(incident.Finding.GetCandidatePatch()) > 0 {
		return nil
	}
	if s.local == nil {
		// Taking the token makes the caller an author, which must be their own choice.
		stderr(cmd).Linef("\nConnect your agent with:\n  %s", commandLine(cmd, s, "mcp", incident))
		return nil
	}
	stderr(cmd).Line(screen.Bold.Of("\nGive your agent this MCP configuration, and ask it to fix the incident:"))
	return showMCPConfig(cmd, s, stderr(cmd), incident.Id)
}

func showMCPConfig(cmd *cobra.Command, s *session, on *screen.Screen, id string) error {
	response, err := s.ConnectEngineer(cmd.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	if err != nil {
		return err
	}
	return on.JSON(map[string]any{"mcpServers": map[string]any{"patchlane": map[string]any{
		"type":    "http",
		"url":     s.URL() + response.McpPath,
		"headers": map[string]string{"Authorization": "Bearer " + response.Token},
	}}})
}
