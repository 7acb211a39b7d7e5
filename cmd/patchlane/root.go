package main

import (
	"context"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/agent"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/benchmark"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/ci"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/detect"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/incidents"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/operate"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/prove"
	"github.com/patchlane/patchlane/server"
)

// addCommands lists every command, under its heading on the help page.
func addCommands(root *cobra.Command) {
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("prove", "Fix and prove on this machine:",
		prove.NewDemoCommand(), prove.NewFixCommand(), prove.NewVerifyCommand(), agent.NewMCPCommand(), ci.NewCommand(),
		prove.NewEvidenceCommand(), prove.NewInitCommand(), prove.NewDoctorCommand())
	group("incident", "Work with a server's incidents:",
		incidents.NewTriggerCommand(), detect.NewCommand(), incidents.NewListCommand(), incidents.NewWatchCommand(), incidents.NewShowCommand(),
		incidents.NewDecideCommand("approve", "Approve an incident's verified patch"),
		incidents.NewDecideCommand("reject", "Decline an incident's verified patch"),
		incidents.NewCancelCommand(), incidents.NewRetryCommand(), incidents.NewRedeliverCommand())
	group("operate", "Run a server:",
		operate.NewServeCommand(), operate.NewTokenCommand(), operate.NewAuditCommand(),
		incidents.NewDeleteCommand(), incidents.NewEraseCommand(), operate.NewBackupCommand(), operate.NewRestoreCommand())
	group("more", "More:", benchmark.NewScenarioCommand(), benchmark.NewCommand(), newVersionCommand())
	root.SetHelpCommandGroupID("more")
	root.SetCompletionCommandGroupID("more")
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "patchlane",
		Short: "Turn a known bug into a proven fix that a person can approve",
		Long: `Patchlane reproduces a known bug, has it patched, and proves the patch in sandboxes
that its author cannot reach. Start with "patchlane demo".

Exit status: 0 verified or done, 1 rejected or no patch found, 2 bad usage or input,
3 inconclusive, 4 needs review, 130 interrupted.`,
		Version:                    server.Version,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.PersistentFlags().Bool("json", false, "print the result as JSON")
	root.Flags().Bool("version", false, "print the version") // Without -v, which elsewhere means verbose.
	addCommands(root)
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
		return cli.ExitDone
	}
	if !started {
		err = cli.UsageErrorf("%s\nRun \"%s --help\" for usage.", plainUsage(err), command.CommandPath())
	}
	return cli.Report(ctx, command, err)
}

// plainUsage rewords what cobra says of a group of flags.
func plainUsage(err error) string {
	spell := func(names, joint string) string { return "--" + strings.ReplaceAll(names, " ", " "+joint+" --") }
	if found := regexp.MustCompile(`^at least one of the flags in the group \[(.*)\] is required`).FindStringSubmatch(err.Error()); found != nil {
		return "give " + spell(found[1], "or")
	}
	if found := regexp.MustCompile(`none of the others can be; \[(.*)\] were all set`).FindStringSubmatch(err.Error()); found != nil {
		return spell(found[1], "and") + " cannot go together"
	}
	return err.Error()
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
				return cli.UsageErrorf("unknown command %q: choose one of %s", args[0], strings.Join(names, ", "))
			}
			return cli.UsageErrorf("%s needs one of %s", cmd.Name(), strings.Join(names, ", "))
		}
	}
	for _, sub := range command.Commands() {
		prepare(sub, started)
	}
}
