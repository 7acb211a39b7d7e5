package server

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/intake"
)

// maxCrashInput is the contract's bound on a reproducer's file.
const maxCrashInput = 4 << 20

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

// ReadFindings reads findings in YAML or JSON, SARIF, OSV or a crash report. "-" is standard input.
func ReadFindings(path string, options FindingOptions) ([]*pb.Finding, error) {
	settings := intake.Options{Rules: options.Rules, Crash: intake.Crash{Build: options.Build, Run: options.Run}}
	settings.Root, _ = os.Getwd() // Without it, a tool's absolute paths stay as they are.
	if options.Input != "" {
		if err := readCrashInput(options.Input, &settings); err != nil {
			return nil, badInput(err)
		}
	}
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	findings, err := intake.ReadFindings(path, file, settings)
	for _, finding := range findings {
		finding.Target = cmp.Or(options.Target, finding.Target)
	}
	return findings, badInput(err)
}

// CheckFinding refuses a finding that has too little to work on, and says what it lacks.
func CheckFinding(finding *pb.Finding) error { return badInput(intake.CheckFinding(finding)) }

// openInput opens a file that the user named. "-" is standard input.
func openInput(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	return file, badInput(err)
}

func readCrashInput(path string, settings *intake.Options) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if settings.Crash.Input, err = io.ReadAll(io.LimitReader(file, maxCrashInput+1)); err != nil {
		return err
	}
	if len(settings.Crash.Input) > maxCrashInput {
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, maxCrashInput>>20)
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	// Go's fuzzer saves an input under the package that it belongs to.
	folder, _, inPlace := strings.Cut(path, "/testdata/fuzz/")
	if !inPlace {
		folder = settings.Root
	}
	for root := folder; root != filepath.Dir(root); root = filepath.Dir(root) {
		if mod, err := os.ReadFile(filepath.Join(root, "go.mod")); err == nil {
			settings.Root, settings.Crash.Module = root, modfile.ModulePath(mod)
			if inPlace {
				settings.Crash.Package = "." + strings.TrimPrefix(folder, root)
			}
			break
		}
	}
	return nil
}
