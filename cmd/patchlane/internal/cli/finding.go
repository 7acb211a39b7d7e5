package cli

import (
	"cmp"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// The contract's limits on a finding.
const (
	MaxTitle      = 300
	maxPatchBytes = 8 << 20
)

// FindingFlags describe a finding, or amend those in a file.
type FindingFlags struct {
	Target, Title, Description, Severity, DedupKey string
	Dependency                                     string
	Tests, rules                                   []string
	input, run, build                              string
	Hang                                           bool
}

func (f *FindingFlags) AddReproducerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Tests, "test", nil, "the `NAME` of a test that fails because of the bug; repeats")
	flags.BoolVar(&f.Hang, "hang", false, "the bug is a hang, so running out of time counts as the failure")
	flags.StringVar(&f.Dependency, "dependency", "", "let the patch change the source of the installed npm package or Go module with this `NAME`")
	flags.StringArrayVar(&f.rules, "rule", nil, "of a SARIF file, take the results of the rule with this `ID`; repeats")
	flags.StringVar(&f.input, "input", "", "for a crash report, the `FILE` that causes the crash")
	flags.StringVar(&f.run, "run", "", "for a crash report, the `COMMAND` that runs the fuzz target")
	flags.StringVar(&f.build, "build", "", "for a crash report, the `COMMAND` that builds the fuzz target")
}

// ForAFile reports whether a flag is set that only a finding's file can use.
func (f *FindingFlags) ForAFile() bool { return len(f.rules) > 0 || f.input+f.run+f.build != "" }

// Read returns a file's findings with the flags laid over each, or with no file the flags' own.
func (f *FindingFlags) Read(path string) ([]*pb.Finding, error) {
	severity, err := ParseEnum[pb.Severity]("severity", f.Severity)
	if err != nil {
		return nil, err
	}
	options := server.FindingOptions{Target: f.Target, Rules: f.rules, Input: f.input}
	if options.Run, err = splitCommand("run", f.run); err != nil {
		return nil, err
	}
	if options.Build, err = splitCommand("build", f.build); err != nil {
		return nil, err
	}
	findings := []*pb.Finding{{Target: f.Target}}
	if path != "" {
		if findings, err = server.ReadFindings(path, options); err != nil {
			return nil, err
		}
	} else if f.ForAFile() {
		return nil, UsageErrorf("--rule, --input, --run and --build go only with a file")
	}
	for _, finding := range findings {
		finding.Title = cmp.Or(f.Title, finding.Title)
		if f.Description != "" {
			server.DescribeFinding(finding, f.Description)
		}
		finding.Severity = cmp.Or(severity, finding.Severity)
		finding.Dependency = cmp.Or(f.Dependency, finding.Dependency)
		finding.DedupKey = cmp.Or(f.DedupKey, finding.DedupKey)
		if named := TestReproducer(f.Tests); named != nil {
			finding.Reproducer = cmp.Or(finding.Reproducer, named)
			finding.Reproducer.Kind = named.Kind
		}
		if f.Hang && finding.Reproducer == nil {
			return nil, UsageErrorf("--hang needs a reproducer, such as --test NAME")
		} else if f.Hang {
			finding.Reproducer.Hang = true
		}
		if finding.Target == "" {
			return nil, UsageErrorf("%s names no target: give one with --target", path)
		}
		if err := server.CheckFinding(finding); err != nil {
			return nil, ExitWith(ExitUsage, err)
		}
	}
	return findings, nil
}

func splitCommand(flag, command string) ([]string, error) {
	words, err := shellquote.Split(command)
	if err != nil {
		return nil, UsageErrorf("--%s: %w", flag, err)
	}
	return words, nil
}

// ReadPatch refuses an empty patch, which the contract would take as a request for an engineer's.
func ReadPatch(cmd *cobra.Command, path string) ([]byte, error) {
	patch, err := ReadInput(cmd, path, maxPatchBytes)
	if err == nil && len(patch) == 0 {
		return nil, UsageErrorf("the patch is empty")
	}
	return patch, err
}
