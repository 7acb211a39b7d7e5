package operate

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	"github.com/patchlane/patchlane/server"
)

func NewTokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the tokens that callers use"}
	cmd.AddCommand(newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
	return cmd
}

func newTokenCreateCommand() *cobra.Command {
	var role string
	var targets []string
	cmd := cli.OperatorCommand(&cobra.Command{
		Use:     "create NAME --role ROLE",
		Short:   "Print a new token, which is stored only as a hash",
		Example: "  export PATCHLANE_TOKEN=$(patchlane token create on-call --role approver)",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, config server.Config, args []string) error {
		token, err := server.CreateToken(cmd.Context(), config, args[0], strings.ToLower(role), targets)
		if err != nil {
			return err
		}
		return cli.PrintResult(cmd, map[string]string{"name": args[0], "token": token}, func(out *screen.Screen) { out.Linef("%s", token) })
	})
	cmd.Flags().StringVar(&role, "role", "", "the `ROLE`: reporter, viewer, approver or admin")
	cmd.Flags().StringSliceVar(&targets, "target", nil, "limit the token to the target of this `NAME`; repeats")
	cobra.CheckErr(cmd.MarkFlagRequired("role"))
	cli.CompleteFlag(cmd, "role", "reporter", "viewer", "approver", "admin")
	return cmd
}

func newTokenListCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{Use: "list", Short: "List tokens by name", Args: cobra.NoArgs},
		func(cmd *cobra.Command, config server.Config, _ []string) error {
			tokens, err := server.ListTokens(cmd.Context(), config)
			if err != nil {
				return err
			}
			return cli.PrintResult(cmd, append([]server.TokenInfo{}, tokens...), func(out *screen.Screen) {
				var rows [][]screen.Span
				for _, token := range tokens {
					status := screen.Good.Of("active")
					if token.Revoked {
						status = screen.Faint.Of("revoked")
					}
					rows = append(rows, []screen.Span{
						screen.Plain.Of(token.Name), screen.Plain.Of(token.Role), screen.Plain.Of(cmp.Or(strings.Join(token.Targets, ","), "all")),
						screen.Faint.Of(token.Created.Local().Format(time.DateTime)), status,
					})
				}
				out.Table([]string{"NAME", "ROLE", "TARGETS", "CREATED", "STATUS"}, rows)
			})
		})
}

func newTokenRevokeCommand() *cobra.Command {
	return cli.OperatorCommand(&cobra.Command{Use: "revoke NAME", Short: "Stop a token from working", Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, config server.Config, args []string) error {
			if err := server.RevokeToken(cmd.Context(), config, args[0]); err != nil {
				return err
			}
			return cli.PrintDone(cmd, "revoked", args[0])
		})
}
