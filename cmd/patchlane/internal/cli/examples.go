package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

const (
	examplesFlag   = "examples"
	writeTestsFlag = "write-tests"
	maxExamples    = 100
)

// AddExamplesFlag adds --examples, for a command that raises an incident.
func AddExamplesFlag(cmd *cobra.Command) {
	cmd.Flags().Int32(examplesFlag, 10, "show up to `N` examples of what the patch does; 0 looks for none")
}

// AddWriteTestsFlag adds --write-tests, for a command that also waits for the verdict.
func AddWriteTestsFlag(cmd *cobra.Command) {
	cmd.Flags().String(writeTestsFlag, "", "write the examples as new test files under `DIR`, at the paths that they would have in the project")
}

// ExampleOptions returns what the flags ask for, or nil where they ask for nothing.
func ExampleOptions(cmd *cobra.Command) (*pb.ExampleOptions, error) {
	flags := cmd.Flags()
	if !flags.Changed(examplesFlag) && !flags.Changed(writeTestsFlag) {
		return nil, nil
	}
	count, _ := flags.GetInt32(examplesFlag)
	dir, _ := flags.GetString(writeTestsFlag)
	options := &pb.ExampleOptions{CheckTests: flags.Changed(writeTestsFlag)}
	if flags.Changed(examplesFlag) {
		options.Count = &count
	}
	info, err := os.Stat(dir)
	switch {
	case count < 0 || count > maxExamples:
		return nil, UsageErrorf("--examples must be from 0 to %d", maxExamples)
	case !options.CheckTests:
	case count == 0:
		return nil, UsageErrorf("--write-tests needs examples to write, and --examples 0 looks for none")
	case dir == "" || err == nil && !info.IsDir():
		return nil, UsageErrorf("--write-tests needs a folder, and %q is not one", dir)
	}
	return options, nil
}

// WriteTests writes the examples' tests if --write-tests asks for them. It replaces no file.
func WriteTests(cmd *cobra.Command, v *pb.Verification) error {
	dir, _ := cmd.Flags().GetString(writeTestsFlag)
	if dir == "" {
		return nil
	}
	written := 0
	for _, e := range v.GetExamples() {
		if file := e.GetTestOfAfter().GetFile(); file != nil {
			if err := writeNew(dir, file); err != nil {
				return fmt.Errorf("--write-tests: %w", err)
			}
			written++
		}
	}
	said := fmt.Sprintf("Wrote %s to %s.", text.Count(written, "test"), dir)
	switch left := len(v.GetExamples()) - written; {
	case left == 0:
	case !slices.ContainsFunc(v.GetExamples(), func(e *pb.Example) bool { return e.GetPath() != "" }):
		said += " These examples vary a command or a request, and only those that vary a test can be written as tests."
	default:
		said += fmt.Sprintf(" No passing test could be written for %s.", text.Count(left, "example"))
	}
	Stderr(cmd).Line(screen.Faint.Of(said))
	return nil
}

func writeNew(dir string, file *pb.File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.FromSlash(file.GetPath())
	switch there, err := root.ReadFile(name); {
	case err == nil && bytes.Equal(there, file.GetContent()):
		return nil
	case err == nil:
		return fmt.Errorf("%s exists and holds something else; remove it, or give another folder", filepath.Join(dir, name))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return root.WriteFile(name, file.GetContent(), 0o644)
}
