package operate

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server"
)

func NewBackupCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite database to a new file, even while a server uses it",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, config server.Config, args []string) error {
		if err := server.Backup(cmd.Context(), config, args[0]); err != nil {
			return err
		}
		return cli.PrintDone(cmd, "wrote", args[0])
	})
}

func NewRestoreCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:   "restore FILE",
		Short: "Make a backup the database of an empty data folder",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, config server.Config, args []string) error {
		if err := server.Restore(cmd.Context(), config, args[0]); err != nil {
			return err
		}
		return cli.PrintDone(cmd, "restored", args[0])
	})
}

func NewAuditCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{
		Use:   "audit",
		Short: "Print who did what, and check the log's hash chain",
		Args:  cobra.NoArgs,
	}, func(cmd *cobra.Command, config server.Config, _ []string) error {
		out := cli.Stdout(cmd)
		var last server.AuditEntry
		err := server.Audit(cmd.Context(), config, func(entry server.AuditEntry) error {
			last = entry
			if cli.WantsJSON(cmd) {
				return out.JSONLine(entry)
			}
			out.Line(screen.Faint.Ofs("%5d  %s  ", entry.Sequence, entry.Time.Local().Format(time.DateTime)),
				screen.Plain.Ofs("%-16s %-16s %s", text.Line(entry.Caller, 200), entry.Action, text.Line(entry.Subject+" "+entry.Detail, 1000)))
			return nil
		})
		if err == nil && last.Sequence > 0 {
			cli.Stderr(cmd).Linef("The chain holds to entry %d, whose hash is %s.", last.Sequence, last.Hash)
		}
		return err
	})
}
