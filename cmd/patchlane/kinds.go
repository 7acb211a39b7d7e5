package main

import (
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

// sessionAction is the work of a command that calls a server.
type sessionAction func(cmd *cobra.Command, s *session, args []string) error

func withSession(open func(*cobra.Command) (*session, error), action sessionAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := open(cmd)
		if err != nil {
			return err
		}
		defer s.Close()
		return action(cmd, s, args)
	}
}

// clientCommand makes cmd a client of a server, and gives its action an open session.
func clientCommand(cmd *cobra.Command, action sessionAction) *cobra.Command {
	addServerFlags(cmd)
	cmd.RunE = withSession(connect, action)
	return cmd
}

// hereOrServerCommand is clientCommand for a command that runs in this process unless it is given --url.
func hereOrServerCommand(cmd *cobra.Command, action sessionAction) *cobra.Command {
	addServerFlags(cmd)
	addConfigFlags(cmd)
	cmd.Flags().Lookup("url").Usage = "use the server at this `URL` instead of this process"
	cobra.CheckErr(cmd.Flags().MarkHidden("local"))
	cmd.RunE = withSession(func(cmd *cobra.Command) (*session, error) {
		switch {
		case !cmd.Flags().Changed("url"):
			return startWithOwnCases(cmd)
		case cmd.Flags().Changed("cases-dir"):
			return nil, usageErrorf("a server reads only the folders in its own configuration: use --case-set with --url")
		}
		return connect(cmd)
	}, action)
	return cmd
}

// incidentCommand makes cmd a client command whose one argument is an incident's id.
func incidentCommand(cmd *cobra.Command, action func(cmd *cobra.Command, s *session, id string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), completeIncident
	return clientCommand(cmd, func(cmd *cobra.Command, s *session, args []string) error {
		return action(cmd, s, strings.ToLower(strings.TrimSpace(args[0])))
	})
}

func completeIncident(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var choices []cobra.Completion
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if s, err := connect(cmd); err == nil {
		defer s.Close()
		page, _ := s.ListIncidents(cmd.Context(), &pb.ListIncidentsRequest{AwaitingFirst: true})
		for _, incident := range page.GetIncidents() {
			choices = append(choices, cobra.CompletionWithDesc(incident.Id, text.Line(incident.Title, 60)))
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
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
