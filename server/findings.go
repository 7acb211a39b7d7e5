package server

import (
	"cmp"
	"os"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/intake"
)

// FindingOptions says what a report cannot.
type FindingOptions struct {
	// Target replaces the report's own.
	Target string
	// Rules chooses SARIF results or OSV advisories by id.
	Rules []string
	// Input is the file that made a fuzzer crash. Build and Run are a libFuzzer target's commands.
	Input      string
	Build, Run []string
}

// ReadFindings reads findings in YAML or JSON, SARIF, OSV, a Sentry event, a stack trace or a crash
// report. "-" is standard input.
func ReadFindings(path string, options FindingOptions) ([]*pb.Finding, error) {
	settings := intake.Options{Rules: options.Rules, Crash: intake.Crash{Build: options.Build, Run: options.Run}}
	settings.Root, _ = os.Getwd() // Without it, a tool's absolute paths stay as they are.
	if options.Input != "" {
		if err := intake.ReadCrashInput(options.Input, &settings); err != nil {
			return nil, input.Bad(err)
		}
	}
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	findings, err := intake.ReadFindings(path, file, settings)
	for _, finding := range findings {
		finding.Target = cmp.Or(options.Target, finding.Target)
	}
	return findings, input.Bad(err)
}

// DescribeFinding gives a finding a person's words, and reads any stack trace among them.
func DescribeFinding(finding *pb.Finding, words string) {
	root, _ := os.Getwd() // Without it, absolute paths stay as they are.
	intake.Describe(finding, words, root)
}

// CheckFinding refuses a finding that has too little to work on, and says what it lacks.
func CheckFinding(finding *pb.Finding) error { return input.Bad(intake.CheckFinding(finding)) }
