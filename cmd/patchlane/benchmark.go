package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// ownCaseSet is the name that --cases-dir gives its folder.
const ownCaseSet = "local"

func newBenchmarkCommand() *cobra.Command {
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
	addEngineerFlag(cmd, &request.Engineers)
	addFollowBenchmarkFlags(cmd)
	cmd.AddCommand(newBenchmarkResumeCommand(), newBenchmarkShowCommand(), newBenchmarkListCommand())
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *session, _ []string) error {
		all := slices.ContainsFunc(cases, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "all") })
		switch {
		case request.Runs < 1 || request.Parallel < 1:
			return usageErrorf("--runs and --parallel must be at least 1")
		case len(cases) == 0 || all && len(cases) > 1:
			return usageErrorf("--cases takes either all or a list of cases")
		case !all:
			request.Bugs = parseBugs(cases)
		}
		request.CaseSet = caseSetOf(cmd)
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
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *session, args []string) error {
		if args[0] == "" {
			return usageErrorf("the benchmark's id is empty")
		}
		return runBenchmark(cmd, s, &pb.RunBenchmarkRequest{BenchmarkId: args[0]})
	})
}

func newBenchmarkShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Print a benchmark's rows and scores", Args: cobra.ExactArgs(1)}
	addCSVFlag(cmd)
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *session, args []string) error {
		if err := checkCSVFlag(cmd); err != nil {
			return err
		}
		return printBenchmark(cmd, s, args[0])
	})
}

func newBenchmarkListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List benchmarks, newest first", Args: cobra.NoArgs}
	return hereOrServerCommand(cmd, func(cmd *cobra.Command, s *session, _ []string) error {
		list := new(pb.ListBenchmarksResponse)
		var rows [][]screen.Span
		for b, err := range s.Benchmarks(cmd.Context()) {
			if err != nil {
				return err
			}
			list.Benchmarks = append(list.Benchmarks, b)
			rows = append(rows, []screen.Span{
				screen.Plain.Of(b.Id), screen.Plain.Of(screen.Time(b.CreateTime)),
				screen.Plain.Ofs("%d/%d", b.Finished, b.Total), screen.Plain.Ofs("%d", b.Passed), screen.Plain.Of(benchmarkSubject(b)),
			})
		}
		return printResult(cmd, list, func(out *screen.Screen) { out.Table([]string{"ID", "STARTED", "FINISHED", "PASSED", "OF"}, rows) })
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
	return setting(cmd, "case-set", "")
}

func startWithOwnCases(cmd *cobra.Command) (*session, error) {
	config, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("cases-dir") {
		config.Benchmark.CaseSets = map[string]string{ownCaseSet: filepath.Clean(setting(cmd, "cases-dir", ""))}
	}
	return startLocalWith(cmd, config, server.LocalOptions{})
}
