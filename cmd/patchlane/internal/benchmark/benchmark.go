// Package benchmark holds the commands that list, export and score cases.
package benchmark

import (
	"cmp"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
)

// ownCaseSet is the name that --cases-dir gives its folder.
const ownCaseSet = "local"

func NewCommand() *cobra.Command {
	var cases []string
	request := new(pb.RunBenchmarkRequest)
	cmd := &cobra.Command{
		Use:   "benchmark",
		Short: "Score an engineer on the demo bank's bugs, or on your own cases",
		Example: `  patchlane benchmark --cases all --runs 2 --parallel 3
  patchlane benchmark --cases ownership-check,fee-rounding/no-term --engineer model --csv rows.csv
  patchlane benchmark --cases-dir ./cases`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&cases, "cases", []string{"all"}, "all, or a list of `CASE[/VARIANT]` (see \"scenario list\")")
	flags.Int32Var(&request.Runs, "runs", 1, "run each variant `N` times")
	flags.Int32Var(&request.Parallel, "parallel", 1, "keep `N` incidents going at once")
	flags.StringVar(&request.RequestId, "request-id", "", "an `ID` under which a repeat of this command follows the same benchmark")
	cli.AddEngineerFlag(cmd, &request.Engineers)
	addFollowBenchmarkFlags(cmd)
	cmd.AddCommand(newBenchmarkResumeCommand(), newBenchmarkStopCommand(), newBenchmarkShowCommand(), newBenchmarkListCommand())
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, _ []string) error {
		all := slices.ContainsFunc(cases, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "all") })
		switch {
		case request.Runs < 1 || request.Parallel < 1:
			return cli.UsageErrorf("--runs and --parallel must be at least 1")
		case len(cases) == 0 || all && len(cases) > 1:
			return cli.UsageErrorf("--cases takes either all or a list of cases")
		case !all:
			request.Bugs = cli.ParseBugs(cases)
		}
		request.CaseSet, request.RequestId = caseSetOf(cmd), cmp.Or(request.RequestId, rand.Text())
		return runBenchmark(cmd, s, request)
	})
}

func newBenchmarkResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume ID",
		Short: "Finish an interrupted benchmark, follow a running one, or have Chalk score an earlier one",
		Args:  cobra.ExactArgs(1),
	}
	addFollowBenchmarkFlags(cmd)
	cobra.CheckErr(cmd.Flags().MarkHidden("case-set"))
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, args []string) error {
		if args[0] == "" {
			return cli.UsageErrorf("the benchmark's id is empty")
		}
		return runBenchmark(cmd, s, &pb.RunBenchmarkRequest{BenchmarkId: args[0]})
	})
}

func newBenchmarkStopCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stop ID", Short: "End a benchmark with the rows that it has", Args: cobra.ExactArgs(1)}
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, args []string) error {
		response, err := s.StopBenchmark(cmd.Context(), &pb.StopBenchmarkRequest{BenchmarkId: args[0]})
		if err != nil {
			return err
		}
		b := response.Benchmark
		return cli.PrintResult(cmd, b, func(out *screen.Screen) {
			out.Linef("Benchmark %s is %s, with %d of %d rows.", b.Id, wording.Of(b.State), b.Finished, b.Total)
		})
	})
}

func newBenchmarkShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Print a benchmark's rows and scores", Args: cobra.ExactArgs(1)}
	addCSVFlag(cmd)
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, args []string) error {
		if err := checkCSVFlag(cmd); err != nil {
			return err
		}
		return printBenchmark(cmd, s, args[0])
	})
}

func newBenchmarkListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List benchmarks, newest first", Args: cobra.NoArgs}
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *cli.Session, _ []string) error {
		list := new(pb.ListBenchmarksResponse)
		var rows [][]screen.Span
		for b, err := range s.Benchmarks(cmd.Context()) {
			if err != nil {
				return err
			}
			list.Benchmarks = append(list.Benchmarks, b)
			rows = append(rows, []screen.Span{
				screen.Plain.Of(b.Id), screen.Plain.Of(screen.Time(b.CreateTime)), screen.Plain.Of(wording.Of(b.State)),
				screen.Plain.Ofs("%d/%d", b.Finished, b.Total), screen.Plain.Ofs("%d", b.Passed), screen.Plain.Of(benchmarkSubject(b)),
			})
		}
		return cli.PrintResult(cmd, list, func(out *screen.Screen) {
			out.Table([]string{"ID", "STARTED", "STATE", "FINISHED", "PASSED", "OF"}, rows)
		})
	})
}

func addFollowBenchmarkFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("chalk", false, "upload the measurements to Chalk, and show its scores beside ours")
	addCSVFlag(cmd)
	addCaseSetFlags(cmd)
}

func addCaseSetFlags(cmd *cobra.Command) {
	cmd.Flags().String("cases-dir", "", "use your own cases, in this `DIR`")
	cmd.Flags().String("case-set", "", "use the cases that the configuration gives this `NAME`")
	cmd.MarkFlagsMutuallyExclusive("cases-dir", "case-set")
}

func caseSetOf(cmd *cobra.Command) string {
	if cmd.Flags().Changed("cases-dir") {
		return ownCaseSet
	}
	return cli.Setting(cmd, "case-set", "")
}

func startWithOwnCases(cmd *cobra.Command) (*cli.Session, error) {
	config, err := cli.LoadConfig(cmd)
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("cases-dir") {
		config.Benchmark.CaseSets = map[string]string{ownCaseSet: filepath.Clean(cli.Setting(cmd, "cases-dir", ""))}
	}
	return cli.StartLocalWith(cmd, config, server.LocalOptions{})
}

// hereOrServerCommand is clientCommand for a command that runs in this process unless it is given --url.
func hereOrServerCommand(cmd *cobra.Command, action cli.SessionAction) *cobra.Command {
	cli.AddServerFlags(cmd)
	cli.AddConfigFlags(cmd)
	cmd.Flags().Lookup("url").Usage = "use the server at this `URL` instead of this process"
	cobra.CheckErr(cmd.Flags().MarkHidden("local"))
	cmd.RunE = cli.WithSession(func(cmd *cobra.Command) (*cli.Session, error) {
		switch {
		case !cmd.Flags().Changed("url"):
			return startWithOwnCases(cmd)
		case cmd.Flags().Changed("cases-dir"):
			return nil, cli.UsageErrorf("a server reads only the folders in its own configuration: use --case-set with --url")
		}
		return cli.Connect(cmd)
	}, action)
	return cmd
}
