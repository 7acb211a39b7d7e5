package incidents

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
)

func NewRetryCommand() *cobra.Command {
	var tests, wrong []string
	var reproducerFile string
	var watch bool
	request := &pb.RetryIncidentRequest{}
	cmd := cli.IncidentCommand(&cobra.Command{
		Use:   "retry ID | FILTER",
		Short: "Run an incident again, or all that a filter chooses, keeping earlier attempts",
		Example: "  patchlane retry ID --guidance 'The check belongs in the ledger.' --engineer model\n  patchlane retry ID --test TestRefund --watch\n" +
			"  patchlane retry --state inconclusive --target payments",
	}, func(cmd *cobra.Command, s *cli.Session, id string) error {
		request.IncidentId, request.Reproducer = id, cli.TestReproducer(tests)
		for _, marked := range wrong {
			name, mustBe, _ := strings.Cut(marked, "=")
			request.WrongExamples = append(request.WrongExamples, &pb.WrongExample{Name: name, MustBe: mustBe})
		}
		if reproducerFile != "" {
			data, err := cli.ReadInput(cmd, reproducerFile, yamlfile.MaxBytes)
			if err != nil {
				return err
			}
			request.Reproducer = &pb.Reproducer{}
			if err := yamlfile.DecodeProto(reproducerFile, data, request.Reproducer); err != nil {
				return cli.ExitWith(cli.ExitUsage, err)
			}
		}
		response, err := s.RetryIncident(cmd.Context(), request)
		if err != nil {
			return err
		}
		incident := response.Incident
		// A server in this process would stop with the work undone.
		if !watch && s.Local == nil {
			if err := cli.OfferToExternalEngineer(cmd, s, incident); err != nil {
				return err
			}
			return cli.PrintResult(cmd, incident, func(*screen.Screen) { cli.ShowDecided(cmd, s, incident) })
		}
		cli.Stderr(cmd).Intro(incident)
		if incident, err = cli.SeeThrough(cmd, s, incident, incident.LastSequence); err != nil {
			return err
		}
		return concludeAndAdvise(cmd, s, incident)
	})
	cmd.Flags().StringVar(&request.Guidance, "guidance", "", "`TEXT` that advises the engineers")
	cmd.Flags().StringArrayVar(&tests, "test", nil, "reproduce the bug with the test of this `NAME`; repeats")
	cmd.Flags().StringVar(&reproducerFile, "reproducer", "", "reproduce the bug with the Reproducer in this YAML or JSON `FILE`")
	cmd.Flags().StringArrayVar(&wrong, "wrong", nil, "mark the example of this `NAME` as wrong; NAME=RESULT also says what it must give; repeats")
	cmd.Flags().BoolVar(&request.Rebase, "rebase", false, "raise a new incident that judges this one's verified patch on the target as it is now")
	cmd.Flags().BoolVar(&request.LatestSource, "latest-source", false, "run on the target as it is now")
	cmd.Flags().BoolVar(&request.DefaultEngineers, "default-engineers", false, "ask the target's engineers, not the last run's")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow the incident, and exit as its result asks")
	cli.AddEngineerFlag(cmd, &request.Engineers)
	cmd.MarkFlagsMutuallyExclusive("test", "reproducer", "rebase")
	cmd.MarkFlagsMutuallyExclusive("guidance", "rebase")
	cmd.MarkFlagsMutuallyExclusive("wrong", "rebase")
	cmd.MarkFlagsMutuallyExclusive("engineer", "default-engineers", "rebase")
	cli.AddVerboseFlag(cmd)
	return orInBulk(cmd, "Retried", func(cmd *cobra.Command, s *cli.Session, filter *pb.IncidentFilter, confirm bool, token string) (*pb.BulkResult, error) {
		response, err := s.RetryIncidents(cmd.Context(), &pb.RetryIncidentsRequest{
			Filter: filter, Guidance: request.Guidance, Engineers: request.Engineers, LatestSource: request.LatestSource,
			Confirm: confirm, PageSize: bulkPageSize, PageToken: token,
		})
		return response.GetResult(), err
	}, "test", "wrong", "reproducer", "rebase", "default-engineers", "watch", "local")
}
