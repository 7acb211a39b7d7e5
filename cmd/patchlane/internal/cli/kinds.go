// Package cli is what the commands share: sessions, flags, output and exit statuses.
package cli

import (
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// SessionAction is the work of a command that calls a server.
type SessionAction func(cmd *cobra.Command, s *Session, args []string) error

func WithSession(open func(*cobra.Command) (*Session, error), action SessionAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := open(cmd)
		if err != nil {
			return err
		}
		defer s.Close()
		return action(cmd, s, args)
	}
}

// ClientCommand makes cmd a client of a server, and gives its action an open session.
func ClientCommand(cmd *cobra.Command, action SessionAction) *cobra.Command {
	AddServerFlags(cmd)
	cmd.RunE = WithSession(Connect, action)
	return cmd
}

// IncidentCommand makes cmd a client command whose one argument is an incident's id.
func IncidentCommand(cmd *cobra.Command, action func(cmd *cobra.Command, s *Session, id string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), completeIncident
	return ClientCommand(cmd, func(cmd *cobra.Command, s *Session, args []string) error {
		return action(cmd, s, strings.ToLower(strings.TrimSpace(args[0])))
	})
}

func completeIncident(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var choices []cobra.Completion
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if s, err := Connect(cmd); err == nil {
		defer s.Close()
		page, _ := s.ListIncidents(cmd.Context(), &pb.ListIncidentsRequest{AwaitingFirst: true})
		for _, incident := range page.GetIncidents() {
			choices = append(choices, cobra.CompletionWithDesc(incident.Id, text.Line(incident.Title, 60)))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// OperatorCommand gives an action the server's configuration. It works on the database, so it needs
// neither a running server nor a token.
func OperatorCommand(cmd *cobra.Command, action func(cmd *cobra.Command, config server.Config, args []string) error) *cobra.Command {
	AddConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := LoadConfig(cmd)
		if err != nil {
			return err
		}
		return action(cmd, config, args)
	}
	return cmd
}
