package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// Stdout is for a command's result.
func Stdout(cmd *cobra.Command) *screen.Screen { return screen.New(cmd.OutOrStdout()) }

// Stderr is for progress, advice and errors.
func Stderr(cmd *cobra.Command) *screen.Screen { return screen.New(cmd.ErrOrStderr()) }

func WantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// PrintResult writes value under --json, and otherwise calls show.
func PrintResult(cmd *cobra.Command, value any, show func(out *screen.Screen)) error {
	if WantsJSON(cmd) {
		return Stdout(cmd).JSON(value)
	}
	show(Stdout(cmd))
	return nil
}

// ReadInput reads a file, or standard input for "-", and refuses one of more than limit bytes.
func ReadInput(cmd *cobra.Command, path string, limit int64) ([]byte, error) {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, ExitWith(ExitUsage, err)
		}
		defer file.Close()
		source = file
	}
	data, err := Interruptible(cmd.Context(), func() ([]byte, error) { return io.ReadAll(io.LimitReader(source, limit+1)) })
	switch {
	case cmd.Context().Err() != nil:
		return nil, cmd.Context().Err()
	case err != nil:
		return nil, ExitWith(ExitUsage, err)
	case int64(len(data)) > limit:
		return nil, UsageErrorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return data, nil
}

// CheckOutput refuses, before any work is done, a path that writeOutput could not write.
func CheckOutput(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return UsageErrorf("%s is a folder: name a file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return UsageErrorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

// WriteOutput writes a file that only its owner can read, or standard output for "-".
func WriteOutput(cmd *cobra.Command, path string, data []byte) error {
	if path != "-" {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
		Stderr(cmd).Line(screen.Faint.Of("Wrote " + path))
		return nil
	}
	if screen.IsTerminal(cmd.OutOrStdout()) {
		return UsageErrorf("this download is not for a terminal: name a file or redirect standard output")
	}
	if _, err := cmd.OutOrStdout().Write(data); err != nil {
		return fmt.Errorf("write standard output: %w", err)
	}
	return nil
}

// PrintDone reports a command whose whole result is that it did something to one thing.
func PrintDone(cmd *cobra.Command, did, to string) error {
	return PrintResult(cmd, map[string]string{did: to}, func(out *screen.Screen) {
		out.Linef("%s%s %s", strings.ToUpper(did[:1]), did[1:], to)
	})
}

func PrintDiff(cmd *cobra.Command, incident *pb.Incident) error {
	diff, err := server.RepositoryDiff(incident)
	if err != nil {
		return err
	}
	return Stdout(cmd).RawDiff(diff)
}
