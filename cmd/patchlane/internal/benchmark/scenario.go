package benchmark

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
)

func NewScenarioCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scenario", Short: "List, check and export the demo bank's bugs"}
	cmd.AddCommand(newScenarioListCommand(), newScenarioCheckCommand(), newScenarioExportCommand())
	return cmd
}

func newScenarioListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the safeguards and the ways each breaks", Args: cobra.NoArgs}
	addCaseSetFlags(cmd)
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, _ []string) error {
		list, err := allCases(cmd.Context(), s, caseSetOf(cmd))
		if err != nil {
			return err
		}
		return cli.PrintResult(cmd, list, func(out *screen.Screen) {
			var rows [][]screen.Span
			for _, one := range list.Cases {
				rows = append(rows, []screen.Span{screen.Bold.Of(one.Id), screen.Plain.Of(wording.Of(one.Severity)), screen.Bold.Of(one.Safeguard)})
				for _, variant := range one.Variants {
					rows = append(rows, []screen.Span{screen.Plain.Ofs("  %s/%s", one.Id, variant.Id), {}, screen.Plain.Of(variant.Title)})
				}
			}
			out.Table([]string{"CASE/VARIANT", "SEVERITY", "SAFEGUARD, AND HOW IT BREAKS"}, rows)
		})
	})
}

func allCases(ctx context.Context, s *cli.Session, caseSet string) (*pb.ListCasesResponse, error) {
	all := new(pb.ListCasesResponse)
	for token := ""; ; {
		page, err := s.ListCases(ctx, &pb.ListCasesRequest{CaseSet: caseSet, PageToken: token})
		if err != nil {
			return nil, err
		}
		all.Cases, all.CaseSets = append(all.Cases, page.Cases...), page.CaseSets
		if token = page.NextPageToken; token == "" {
			return all, nil
		}
	}
}

func addBugFlag(cmd *cobra.Command) {
	cmd.Flags().StringSlice("bug", nil, "a `CASE[/VARIANT]`, the same as an argument")
}

func scenarioOf(cmd *cobra.Command, args []string) *pb.Scenario {
	flagged, _ := cmd.Flags().GetStringSlice("bug")
	return &pb.Scenario{Bugs: cli.ParseBugs(append(flagged, args...))}
}

func newScenarioCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check CASE[/VARIANT]...",
		Short:   "Say whether up to three bugs can be combined; exit 1 if not",
		Example: "  patchlane scenario check ownership-check fee-rounding/no-term",
	}
	addBugFlag(cmd)
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, args []string) error {
		answer, err := s.CheckScenario(cmd.Context(), &pb.CheckScenarioRequest{Scenario: scenarioOf(cmd, args)})
		if err != nil {
			return err
		}
		err = cli.PrintResult(cmd, answer, func(out *screen.Screen) {
			if answer.GetAllowed() {
				out.Line(screen.Good.Of("allowed"))
			} else {
				out.Line(screen.Bad.Of("refused: "), screen.Plain.Of(answer.Reason))
			}
		})
		if err == nil && !answer.GetAllowed() {
			return cli.ExitWith(cli.ExitRejected, nil)
		}
		return err
	})
}

func newScenarioExportCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "export CASE[/VARIANT]... --out DIR",
		Short:   "Write the broken bank, its held-out tests and the correct fix to a folder",
		Example: "  patchlane scenario export fee-rounding --out rounding",
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir == "" {
				return cli.UsageErrorf("--out must name a new or empty folder")
			}
			exported, err := server.ExportScenario(scenarioOf(cmd, args), dir)
			if err != nil {
				return err
			}
			return cli.PrintResult(cmd, exported, func(out *screen.Screen) {
				out.Linef("The broken bank is in %s. To judge a patch to it, such as the correct one:\n", exported.Project)
				out.Linef("  patchlane verify %s --test %s --held-out %s --patch %s",
					exported.Project, strings.Join(exported.Tests, " --test "), exported.HeldOut, exported.Fix)
			})
		},
	}
	addBugFlag(cmd)
	cmd.Flags().StringVar(&dir, "out", "", "a new or empty `DIR` to write to")
	return cmd
}
