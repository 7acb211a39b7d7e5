package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/client"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// OfferToExternalEngineer says how to connect an agent, if the incident will wait for one.
func OfferToExternalEngineer(cmd *cobra.Command, s *Session, incident *pb.Incident) error {
	if !slices.Contains(incident.Engineers, ExternalEngineer) || !client.Working(incident) || len(incident.Finding.GetCandidatePatch()) > 0 {
		return nil
	}
	if s.Local == nil {
		// Taking the token makes the caller an author, which must be their own choice.
		Stderr(cmd).Linef("\nConnect your agent with:\n  %s", CommandLine(cmd, s, "mcp", incident))
		return nil
	}
	Stderr(cmd).Line(screen.Bold.Of("\nGive your agent this MCP configuration, and ask it to fix the incident:"))
	return ShowMCPConfig(cmd, s, Stderr(cmd), incident.Id)
}

func ShowMCPConfig(cmd *cobra.Command, s *Session, on *screen.Screen, id string) error {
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
