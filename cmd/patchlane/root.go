package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

// The groups of the help page. A command with no GroupID goes under groupMore.
const (
	groupProve    = "prove"
	groupIncident = "incident"
	groupOperate  = "operate"
	groupMore     = "more"
)

var constructors []func() *cobra.Command

// register adds a top-level command. Call it from init.
func register(constructor ...func() *cobra.Command) {
	constructors = append(constructors, constructor...)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "patchlane",
		Short: "Turn a known bug into a proven fix that a person can approve",
		Long: `Patchlane reproduces a known bug, has it patched, and proves the patch in sandboxes
that its author cannot reach. Start with "patchlane demo".

Exit status: 0 verified or done, 1 rejected or no patch found, 2 bad usage or input,
3 inconclusive, 130 interrupted.`,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.PersistentFlags().Bool("json", false, "print the result as JSON")
	root.AddGroup(
		&cobra.Group{ID: groupProve, Title: "Fix and prove on this machine:"},
		&cobra.Group{ID: groupIncident, Title: "Work with a server's incidents:"},
		&cobra.Group{ID: groupOperate, Title: "Run a server:"},
		&cobra.Group{ID: groupMore, Title: "More:"},
	)
	root.SetHelpCommandGroupID(groupMore)
	root.SetCompletionCommandGroupID(groupMore)
	for _, constructor := range constructors {
		command := constructor()
		if command.GroupID == "" {
			command.GroupID = groupMore
		}
		root.AddCommand(command)
	}
	root.InitDefaultCompletionCmd()
	return root
}

// run executes one command line and returns its exit status.
func run(ctx context.Context, args []string) int {
	root := newRootCommand()
	started := false
	prepare(root, &started)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if !started {
		err = usageErrorf("%w\nRun \"%s --help\" for usage.", err, command.CommandPath())
	}
	return report(ctx, command, err)
}

// prepare makes every command note that it started, since an error before that is one of usage.
// It also refuses an unknown subcommand, which cobra would answer with help and success.
func prepare(command *cobra.Command, started *bool) {
	if action := command.RunE; action != nil {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return action(cmd, args)
		}
	} else if command.HasSubCommands() && command.HasParent() {
		command.RunE = func(cmd *cobra.Command, args []string) error {
			var names []string
			for _, sub := range cmd.Commands() {
				names = append(names, sub.Name())
			}
			if len(args) > 0 {
				return usageErrorf("unknown command %q: choose one of %s", args[0], strings.Join(names, ", "))
			}
			return usageErrorf("%s needs one of %s", cmd.Name(), strings.Join(names, ", "))
		}
	}
	for _, sub := range command.Commands() {
		prepare(sub, started)
	}
}
