// Package config owns patchlane.yaml: how a tree is prepared, built and tested, what stands in for
// the file where there is none, and which paths a patch may touch.
package config

import (
	"errors"
	"fmt"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// FileName is the file's name at the root of a tree.
const FileName = "patchlane.yaml"

// RunnerCustom runs the commands that the file gives. Each language names its own runners.
const RunnerCustom = "custom"

// The formats of a custom runner's report.
const (
	FormatJUnit = "junit"
	FormatTAP   = "tap"
	FormatCargo = "cargo"
)

// ErrUnrecognised means that a tree has no configuration and none can be guessed.
var ErrUnrecognised = errors.New("cannot tell how to test this project")

// Config is a target's settings. Load makes it, and it must not change afterwards.
type Config struct {
	Runner string
	// Image is for sandbox back ends that run images.
	Image string
	// Tools are programs that sandboxes need, beyond the runner's own.
	Tools []string
	// Env holds KEY=VALUE pairs for every command.
	Env []string
	// Prepare runs once, on the base, with the network. Build runs on each tree, without it.
	Prepare, Build [][]string
	Test           TestSettings
	// Services run beside each command that is not a build.
	Services []Service
	// InstallScripts lets dependencies run their own code while they are installed.
	InstallScripts bool

	// Source, Tests and Protected are globs that correct Class.
	Source, Tests, Protected []string
	AllowDependencyChanges   bool
	// Opened is the dependency whose source a patch may change, if there is one. No file sets it.
	Opened *Package
	// HeldOut is a folder of the repository, which no tree holds.
	HeldOut string
	Replay  *Replay
	// Require lists the optional proofs without which a verdict is inconclusive.
	Require []pb.ProofKind
	Limits  sandbox.Limits
	// Engineers and Attempts are empty where the server's defaults apply.
	Engineers []string
	Attempts  int
	Examples  Examples

	// sections holds a pointer to each language's own settings.
	sections []any
	survey   func() *Survey
}

// TestSettings says how the tests run.
type TestSettings struct {
	// Command runs a custom runner's whole suite.
	Command Command `yaml:"command"`
	// Report is a glob for the files that Command writes. Without it, the report is on stdout.
	Report string `yaml:"report"`
	Format string `yaml:"format"`
	// Args go to a built-in runner, before the tests.
	Args []string `yaml:"args"`
	// Files are globs for the files that a built-in runner runs.
	Files []string `yaml:"files"`
}

// Replay drives traffic at the normally built service.
type Replay struct {
	// Build runs on the tree under test, without held-out files.
	Build Command `yaml:"build"`
	Serve Command `yaml:"serve"`
	// DriverBuild runs on the base, with the held-out files laid over it.
	DriverBuild Command `yaml:"driver_build"`
	// Drive waits for the service itself, and prints a ReplayReport as JSON.
	Drive Command `yaml:"drive"`
}

// Load reads override if it is not empty, else base's own file. What neither sets is detected.
func Load(base *tree.Tree, override []byte) (*Config, error) {
	c, err := read(base, override)
	if err != nil {
		return nil, err
	}
	if c.Runner == "" {
		if c.Runner, err = detect(base); err != nil {
			return nil, err
		}
	}
	c.survey = sync.OnceValue(func() *Survey { return newSurvey(c, base) })
	return c, nil
}

// HeldOutFolder returns only that setting, which is needed before the tree is final.
func HeldOutFolder(base *tree.Tree, override []byte) (string, error) {
	c, err := read(base, override)
	if err != nil {
		return "", err
	}
	return c.HeldOut, nil
}

func read(base *tree.Tree, override []byte) (*Config, error) {
	if len(override) > 0 {
		return parse(override)
	}
	if base.Has("patchlane.yml") && !base.Has(FileName) {
		return nil, fmt.Errorf("patchlane.yml is not read: rename it to %s", FileName)
	}
	name, _ := base.Resolve(FileName)
	file, found := base.File(name)
	if !found && base.Has(FileName) {
		return nil, fmt.Errorf("%s is a link to a file outside the tree", FileName)
	}
	return parse(file.Data)
}

// Examples says how far to look for examples of what a patch does.
type Examples struct {
	// Count is nil, and Time zero, where the default applies.
	Count *int
	Time  time.Duration
}
