package ci

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/server"
)

func newCommentCommand() *cobra.Command {
	var pull pullRequest
	cmd := &cobra.Command{
		Use:   "comment RESULT --forge KIND --repository PATH --commit ID",
		Short: "Put a result under its pull request, in one comment",
		Long: `Put the result.json of "patchlane pr verify" under its pull request, in place of any earlier one.
It runs none of the change's code, and does nothing unless the pull request is still at --commit.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := pull.load(args[0])
			if err != nil {
				return err
			}
			if pull.number < 1 {
				cli.Stdout(cmd).Linef("The result is of no pull request, so there is nowhere to comment.")
				return nil
			}
			if pull.settings.Token == "" {
				return cli.UsageErrorf("set %s to a token that may comment", tokenVariable)
			}
			thread, err := pull.thread()
			if err != nil {
				return err
			}
			// Most pull requests fix no bug, and get no comment unless an earlier one has to be corrected.
			err = thread.Post(cmd.Context(), result.Markdown(pull.comment), !result.NoFix)
			if errors.Is(err, server.ErrMoved) {
				cli.Stdout(cmd).Linef("The pull request is at another commit by now, so its comment is left as it is.")
				return nil
			}
			return err
		},
	}
	pull.addTo(cmd)
	for _, flag := range []string{"forge", "repository", "commit"} {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
	return cmd
}
