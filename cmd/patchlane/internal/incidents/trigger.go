package incidents

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

type triggerFlags struct {
	finding              cli.FindingFlags
	bugs, engineers      []string
	patchFile, requestID string
	watch                bool
}

func NewTriggerCommand() *cobra.Command {
	var f triggerFlags
	cmd := cli.ClientCommand(&cobra.Command{
		Use:         "trigger [FILE]...",
		Short:       "Raise an incident, and print its id",
		Annotations: map[string]string{cli.Raises: ""},
		Long: `Raise an incident from flags, from a demo bank scenario, or from files, and print its id.

A FILE is a finding in YAML or JSON, a SARIF 2.1 report, an OSV advisory or a fuzzer's crash report;
- is standard input. Flags override what a file says. Every file is read before anything is raised.`,
		Example: `  patchlane trigger --target shop --title "Refunds exceed the order" --test TestRefund --watch
  patchlane trigger --bug ownership-check
  patchlane trigger scan.sarif --target shop --rule G201`,
	}, f.run)
	flags := cmd.Flags()
	flags.StringVar(&f.finding.Target, "target", "", "the `NAME` of the target that has the bug")
	flags.StringVar(&f.finding.Title, "title", "", "the bug in one line of `TEXT`")
	flags.StringVar(&f.finding.Description, "description", "", "`TEXT` that says what happens, and what should")
	flags.StringVar(&f.finding.Severity, "severity", "", "the `SEVERITY`: critical, high, medium (the default) or low")
	flags.StringVar(&f.finding.DedupKey, "dedup-key", "", "join the target's open incident with this `KEY`, if there is one")
	flags.StringVar(&f.patchFile, "patch", "", "judge the unified diff in this `FILE` instead of asking an engineer")
	flags.StringSliceVar(&f.bugs, "bug", nil, "break this `CASE[/VARIANT]` of the demo bank; repeat for up to three")
	flags.StringVar(&f.requestID, "request-id", "", "make the command safe to repeat: the same `ID` gives the same incident")
	flags.BoolVarP(&f.watch, "watch", "w", false, "follow the incident, and exit as its result asks")
	f.finding.AddReproducerFlags(cmd)
	cli.AddEngineerFlag(cmd, &f.engineers)
	cli.AddExamplesFlag(cmd)
	cli.AddVerboseFlag(cmd)
	cli.CompleteFlag(cmd, "severity", cli.EnumWords[pb.Severity]()...)
	for _, flag := range strings.Fields("target title description severity dedup-key patch examples test hang rule input run build") {
		cmd.MarkFlagsMutuallyExclusive("bug", flag)
	}
	return cmd
}

func (f *triggerFlags) run(cmd *cobra.Command, s *cli.Session, files []string) error {
	requests, err := f.requests(cmd, files)
	if err != nil {
		return err
	}
	examples, err := cli.ExampleOptions(cmd)
	if err != nil {
		return err
	}
	// A server in this process would stop with the work undone.
	watch := f.watch || s.Local != nil
	if watch && len(requests) > 1 {
		return cli.UsageErrorf("only one incident can be watched, and these are %d findings", len(requests))
	}
	for i, request := range requests {
		request.Engineers, request.RequestId = f.engineers, f.requestID
		if finding := request.GetFinding(); finding != nil && examples != nil {
			finding.Examples = examples
		}
		if f.requestID != "" && len(requests) > 1 {
			request.RequestId = fmt.Sprintf("%s:%d", f.requestID, i+1)
		}
		if watch {
			incident, err := cli.RunIncident(cmd, s, request)
			if err != nil {
				return err
			}
			return concludeAndAdvise(cmd, s, incident)
		}
		response, err := s.TriggerIncident(cmd.Context(), request)
		if err != nil {
			return err
		}
		if !cli.WantsJSON(cmd) {
			cli.Stdout(cmd).Linef("%s", response.Incident.Id)
		} else if err := cli.Stdout(cmd).JSON(response.Incident); err != nil {
			return err
		}
		if err := cli.OfferToExternalEngineer(cmd, s, response.Incident); err != nil {
			return err
		}
	}
	return nil
}

func (f *triggerFlags) requests(cmd *cobra.Command, files []string) ([]*pb.TriggerIncidentRequest, error) {
	switch {
	case len(f.bugs) > 0 && len(files) > 0:
		return nil, cli.UsageErrorf("--bug takes no file")
	case len(f.bugs) > 0:
		return []*pb.TriggerIncidentRequest{{Subject: &pb.TriggerIncidentRequest_Scenario{Scenario: &pb.Scenario{Bugs: cli.ParseBugs(f.bugs)}}}}, nil
	case len(files) == 0 && (f.finding.Target == "" || f.finding.Title == ""):
		return nil, cli.UsageErrorf("say what to raise: a FILE, --bug CASE, or --target and --title")
	case len(files) == 0:
		files = []string{""}
	}
	var requests []*pb.TriggerIncidentRequest
	for _, file := range files {
		findings, err := f.finding.Read(file)
		if err != nil {
			return nil, err
		}
		for _, finding := range findings {
			requests = append(requests, &pb.TriggerIncidentRequest{Subject: &pb.TriggerIncidentRequest_Finding{Finding: finding}})
		}
	}
	if len(requests) > 1 && f.patchFile+f.finding.DedupKey != "" {
		return nil, cli.UsageErrorf("--patch and --dedup-key take one finding, and these are %d", len(requests))
	}
	if f.patchFile != "" && len(requests) == 1 {
		patch, err := cli.ReadPatch(cmd, f.patchFile)
		if err != nil {
			return nil, err
		}
		requests[0].GetFinding().CandidatePatch = patch
	}
	return requests, nil
}
