package incidents

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

const mostRemnants = 50

func NewDeleteCommand() *cobra.Command {
	request := &pb.DeleteIncidentRequest{}
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:   "delete ID",
		Short: "Delete an incident that has ended, with its transactions and evidence",
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		// An id names one incident, so a script need not confirm it.
		if cli.CanAsk(cmd) {
			incident, err := s.Incident(cmd.Context(), id)
			if err != nil {
				return err
			}
			cli.Stdout(cmd).Intro(incident)
			if err := goAhead(cmd, "delete it for good"); err != nil {
				return err
			}
		}
		request.IncidentId = id
		if _, err := s.DeleteIncident(cmd.Context(), request); err != nil {
			return err
		}
		return cli.PrintDone(cmd, "deleted", id)
	})
	cmd.Flags().BoolVar(&request.Force, "force", false, "delete it even with unreviewed transactions, or a delivery still owed")
	addYesFlag(cmd)
	return cmd
}

func NewEraseCommand() *cobra.Command {
	request := &pb.EraseCustomerRequest{}
	cmd := cli.ClientCommand(&cobra.Command{
		Use:   "erase CUSTOMER",
		Short: "Erase one customer's data from every incident",
		Long: `Erase one customer's data from every incident that has ended. It first says how many that is.
Amounts stay, so totals stay right. The exit status is 1 if the customer is still named somewhere,
and the output says where and what to do.`,
		Example:     "  patchlane erase cust_1041 --name ann@example.com --reference DSR-2210",
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{cli.Lengthy: ""},
	}, func(cmd *cobra.Command, s *cli.Session, args []string) error {
		request.CustomerId = args[0]
		response, err := s.EraseCustomer(cmd.Context(), request)
		if err != nil {
			return err
		}
		cli.Stderr(cmd).Linef("The customer can be erased from %s, and would be left in %s.",
			text.Count(len(response.IncidentIds), "incident"), text.Count(len(response.Remnants), "place"))
		if err := goAhead(cmd, "erase them for good"); err != nil {
			showRemnants(cli.Stderr(cmd), response)
			return err
		}
		request.Confirm = true
		if response, err = s.EraseCustomer(cmd.Context(), request); err != nil {
			return err
		}
		err = cli.PrintResult(cmd, response, func(out *screen.Screen) {
			out.Linef("Erased the customer from %s.", text.Count(len(response.IncidentIds), "incident"))
			showRemnants(out, response)
		})
		if err != nil || len(response.Remnants) == 0 {
			return err
		}
		return cli.ExitWith(cli.ExitRejected, fmt.Errorf("the erasure is not complete: see to the above, and run it again%s", withNames(response.Accounts)))
	})
	cmd.Flags().StringArrayVar(&request.OtherNames, "name", nil, "another `NAME` of the customer's, such as an email address or an account; repeats")
	cmd.Flags().StringVar(&request.Reference, "reference", "", "`TEXT` for the audit log, such as the request's number")
	cmd.Flags().BoolVar(&request.Force, "force", false, "also erase transactions that nobody has reviewed or raised yet")
	addYesFlag(cmd)
	return cmd
}

func showRemnants(out *screen.Screen, response *pb.EraseCustomerResponse) {
	for _, remnant := range response.Remnants[:min(len(response.Remnants), mostRemnants)] {
		out.Line(screen.Warn.Of("  Left: " + remnant.Reason))
	}
	if rest := len(response.Remnants) - mostRemnants; rest > 0 {
		out.Linef("  and %d more, which --json lists", rest)
	}
}

// withNames gives the accounts, which the erased transactions no longer tie to the customer.
func withNames(accounts []string) string {
	if len(accounts) == 0 {
		return ""
	}
	var flags []string
	for _, account := range accounts {
		flags = append(flags, "--name "+text.ShellWords(account))
	}
	return " with " + strings.Join(flags, " ")
}
