package main

import (
	"cmp"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// The contract's limits on a finding.
const (
	maxTitle      = 300
	maxPatchBytes = 8 << 20
)

// findingFlags describe a finding, or amend those in a file.
type findingFlags struct {
	target, title, description, severity, dedupKey string
	tests, rules                                   []string
	input, run, build                              string
	hang                                           bool
}

func (f *findingFlags) addReproducerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.tests, "test", nil, "the `NAME` of a test that fails because of the bug; repeats")
	flags.BoolVar(&f.hang, "hang", false, "the bug is a hang, so running out of time counts as the failure")
	flags.StringArrayVar(&f.rules, "rule", nil, "of a SARIF file, take the results of the rule with this `ID`; repeats")
	flags.StringVar(&f.input, "input", "", "for a crash report, the `FILE` that causes the crash")
	flags.StringVar(&f.run, "run", "", "for a crash report, the `COMMAND` that runs the fuzz target")
	flags.StringVar(&f.build, "build", "", "for a crash report, the `COMMAND` that builds the fuzz target")
}

// read returns a file's findings with the flags laid over each, or with no file the flags' own.
func (f *findingFlags) read(path string) ([]*pb.Finding, error) {
	severity, err := parseEnum[pb.Severity]("severity", f.severity)
	if err != nil {
		return nil, err
	}
	options := server.FindingOptions{Target: f.target, Rules: f.rules, Input: f.input}
	if options.Run, err = splitCommand("run", f.run); err != nil {
		return nil, err
	}
	if options.Build, err = splitCommand("build", f.build); err != nil {
		return nil, err
	}
	findings := []*pb.Finding{{Target: f.target}}
	if path != "" {
		if findings, err = server.ReadFindings(path, options); err != nil {
			return nil, err
		}
	} else if len(f.rules) > 0 || f.input+f.run+f.build != "" {
		return nil, usageErrorf("--rule, --input, --run and --build go only with a file")
	}
	for _, finding := range findings {
		finding.Title = cmp.Or(f.title, finding.Title)
		finding.Description = cmp.Or(f.description, finding.Description)
		finding.Severity = cmp.Or(severity, finding.Severity)
		finding.DedupKey = cmp.Or(f.dedupKey, finding.DedupKey)
		if named := testReproducer(f.tests); named != nil {
			finding.Reproducer = cmp.Or(finding.Reproducer, named)
			finding.Reproducer.Kind = named.Kind
		}
		if f.hang && finding.Reproducer == nil {
			return nil, usageErrorf("--hang needs a reproducer, such as --test NAME")
		} else if f.hang {
			finding.Reproducer.Hang = true
		}
		if finding.Target == "" {
			return nil, usageErrorf("%s names no target: give one with --target", path)
		}
		if err := server.CheckFinding(finding); err != nil {
			return nil, exitWith(exitUsage, err)
		}
	}
	return findings, nil
}

func splitCommand(flag, command string) ([]string, error) {
	words, err := shellquote.Split(command)
	if err != nil {
		return nil, usageErrorf("--%s: %w", flag, err)
	}
	return words, nil
}

// readPatch refuses an empty patch, which the contract would take as a request for an engineer's.
func readPatch(cmd *cobra.Command, path string) ([]byte, error) {
	patch, err := readInput(cmd, path, maxPatchBytes)
	if err == nil && len(patch) == 0 {
		return nil, usageErrorf("the patch is empty")
	}
	return patch, err
}
