package main

import (
	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
)

func newRetryCommand() *cobra.Command {
	var tests []string
	var reproducerFile string
	var watch bool
	request := &pb.RetryIncidentRequest{}
	cmd := incidentCommand(&cobra.Command{
		Use:     "retry ID",
		Short:   "Run an incident again, keeping its earlier attempts",
		Example: "  patchlane retry ID --guidance 'The check belongs in the ledger.' --engineer model\n  patchlane retry ID --test TestRefund --watch",
	}, func(cmd *cobra.Command, s *session, id string) error {
		request.IncidentId, request.Reproducer = id, testReproducer(tests)
		if reproducerFile != "" {
			data, err := readInput(cmd, reproducerFile, yamlfile.MaxBytes)
			if err != nil {
				return err
			}
			request.Reproducer = &pb.Reproducer{}
			if err := yamlfile.DecodeProto(reproducerFile, data, request.Reproducer); err != nil {
				return exitWith(exitUsage, err)
			}
		}
		response, err := s.RetryIncident(cmd.Context(), request)
		if err != nil {
			return err
		}
		incident := response.Incident
		// A server in this process would stop with the work undone.
		if !watch && s.local == nil {
			if err := offerToExternalEngineer(cmd, s, incident); err != nil {
				return err
			}
			return printResult(cmd, incident, func(*screen.Screen) { showDecided(cmd, s, incident) })
		}
		stderr(cmd).Intro(incident)
		if incident, err = seeThrough(cmd, s, incident, incident.LastSequence); err != nil {
			return err
		}
		return concludeAndAdvise(cmd, s, incident)
	})
	cmd.Flags().StringVar(&request.Guidance, "guidance", "", "`TEXT` that advises the engineers")
	cmd.Flags().StringArrayVar(&tests, "test", nil, "reproduce the bug with the test of this `NAME`; repeats")
	cmd.Flags().StringVar(&reproducerFile, "reproducer", "", "reproduce the bug with the Reproducer in this YAML or JSON `FILE`")
	cmd.Flags().BoolVar(&request.Rebase, "rebase", false, "raise a new incident that judges this one's verified patch on the target as it is now")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow the incident, and exit as its result asks")
	addEngineerFlag(cmd, &request.Engineers)
	cmd.MarkFlagsMutuallyExclusive("test", "reproducer", "rebase")
	cmd.MarkFlagsMutuallyExclusive("guidance", "rebase")
	cmd.MarkFlagsMutuallyExclusive("engineer", "rebase")
	addVerboseFlag(cmd)
	return cmd
}
