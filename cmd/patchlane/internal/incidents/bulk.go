package incidents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

const bulkPageSize = 200

var filterNames = []string{"state", "severity", "target", "search"}

// filterFlags choose incidents.
type filterFlags struct {
	states                   []string
	severity, target, search string
}

func (f *filterFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.states, "state", nil, "only incidents in this `STATE`; repeats")
	cmd.Flags().StringVar(&f.severity, "severity", "", "only incidents of this `SEVERITY`")
	cmd.Flags().StringVar(&f.target, "target", "", "only incidents of the target with this `NAME`")
	cmd.Flags().StringVar(&f.search, "search", "", "only incidents with these `WORDS` in their id, title, target, source, reporter or decider")
	cli.CompleteFlag(cmd, "state", cli.EnumWords[pb.IncidentState]()...)
	cli.CompleteFlag(cmd, "severity", cli.EnumWords[pb.Severity]()...)
}

func (f *filterFlags) filter() (filter *pb.IncidentFilter, err error) {
	filter = &pb.IncidentFilter{Target: f.target, Search: f.search}
	if filter.Severity, err = cli.ParseEnum[pb.Severity]("severity", f.severity); err != nil {
		return nil, err
	}
	for _, word := range f.states {
		state, err := cli.ParseEnum[pb.IncidentState]("state", word)
		if err != nil {
			return nil, err
		}
		filter.States = append(filter.States, state)
	}
	return filter, nil
}

// bulkCall counts what a filter chooses or, with confirm, acts on one page of it.
type bulkCall func(cmd *cobra.Command, s *cli.Session, filter *pb.IncidentFilter, confirm bool, pageToken string) (*pb.BulkResult, error)

// orInBulk lets a command on one incident take a filter in place of its id. done is its verb's past
// tense, and alone lists the flags that suit only one incident.
func orInBulk(cmd *cobra.Command, done string, call bulkCall, alone ...string) *cobra.Command {
	var flags filterFlags
	flags.addTo(cmd)
	addYesFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		filtered := slices.ContainsFunc(filterNames, cmd.Flags().Changed)
		if filtered == (len(args) > 0) || len(args) > 1 {
			return errors.New("give either one ID or a filter: --state, --target, --severity or --search")
		}
		if i := slices.IndexFunc(alone, cmd.Flags().Changed); filtered && i >= 0 {
			return fmt.Errorf("--%s goes with an ID, not with a filter", alone[i])
		}
		// An empty variable in a script must not choose everything.
		for name, value := range map[string]string{"state": strings.Join(flags.states, ""), "severity": flags.severity, "target": flags.target, "search": flags.search} {
			if cmd.Flags().Changed(name) && strings.TrimSpace(value) == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return nil
	}
	onOne, onMany := cmd.RunE, cli.WithSession(cli.Connect, func(cmd *cobra.Command, s *cli.Session, _ []string) error {
		filter, err := flags.filter()
		if err != nil {
			return err
		}
		return inBulk(cmd, s, filter, done, call)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return onOne(cmd, args)
		}
		return onMany(cmd, args)
	}
	return cmd
}

func inBulk(cmd *cobra.Command, s *cli.Session, filter *pb.IncidentFilter, done string, call bulkCall) error {
	total, err := call(cmd, s, filter, false, "")
	if err != nil {
		return err
	}
	var states []string
	for _, state := range total.Filter.GetStates() {
		states = append(states, wording.Of(state))
	}
	cli.Stderr(cmd).Linef("The filter chooses %s (%s).", text.Count(total.Matched, "incident"), strings.Join(states, ", "))
	if total.Matched > 0 {
		if err := goAhead(cmd, cmd.Name()+" them"); err != nil {
			return err
		}
	}
	for token, more := "", total.Matched > 0; more; more = token != "" {
		page, err := call(cmd, s, total.Filter, true, token)
		if err != nil {
			cli.Stderr(cmd).Linef("%s at least %s before that.", done, text.Count(total.Changed, "incident"))
			return err
		}
		token, total.Changed, total.Refused = page.NextPageToken, total.Changed+page.Changed, total.Refused+page.Refused
		if total.Refusal == "" {
			total.Refusal = page.Refusal
		}
	}
	err = cli.PrintResult(cmd, total, func(out *screen.Screen) { out.Linef("%s %s.", done, text.Count(total.Changed, "incident")) })
	if err == nil && total.Refused > 0 {
		return cli.UsageErrorf("%d could not be, the first because %s", total.Refused, total.Refusal)
	}
	return err
}

func addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "go ahead without asking")
}

// goAhead returns nil once a person has agreed to an action that was just described.
func goAhead(cmd *cobra.Command, action string) error {
	if yes, _ := cmd.Flags().GetBool("yes"); yes {
		return nil
	}
	if !cli.CanAsk(cmd) {
		return cli.UsageErrorf("nothing was changed: pass --yes to %s", action)
	}
	answer, err := cli.Ask(cmd.Context(), cmd, "Do you want to "+action+"? [y/n]", "yes", "no")
	if err == nil && answer == "no" {
		return cli.ExitWith(cli.ExitRejected, errors.New("nothing was changed"))
	}
	return err
}
