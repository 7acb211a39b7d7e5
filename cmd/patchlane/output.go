package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
)

// stdout is for a command's result.
func stdout(cmd *cobra.Command) *screen.Screen { return screen.New(cmd.OutOrStdout()) }

// stderr is for progress, advice and errors.
func stderr(cmd *cobra.Command) *screen.Screen { return screen.New(cmd.ErrOrStderr()) }

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// printResult writes value under --json, and otherwise calls show.
func printResult(cmd *cobra.Command, value any, show func(out *screen.Screen)) error {
	if wantsJSON(cmd) {
		return stdout(cmd).JSON(value)
	}
	show(stdout(cmd))
	return nil
}

// readInput reads a file, or standard input for "-", and refuses one of more than limit bytes.
func readInput(cmd *cobra.Command, path string, limit int64) ([]byte, error) {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, exitWith(exitUsage, err)
		}
		defer file.Close()
		source = file
	}
	data, err := interruptible(cmd.Context(), func() ([]byte, error) { return io.ReadAll(io.LimitReader(source, limit+1)) })
	switch {
	case cmd.Context().Err() != nil:
		return nil, cmd.Context().Err()
	case err != nil:
		return nil, exitWith(exitUsage, err)
	case int64(len(data)) > limit:
		return nil, usageErrorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return data, nil
}

// checkOutput refuses, before any work is done, a path that writeOutput could not write.
func checkOutput(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return usageErrorf("%s is a folder: name a file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return usageErrorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

// writeOutput writes a file that only its owner can read, or standard output for "-".
func writeOutput(cmd *cobra.Command, path string, data []byte) error {
	if path != "-" {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
		stderr(cmd).Line(screen.Faint.Of("Wrote " + path))
		return nil
	}
	if screen.IsTerminal(cmd.OutOrStdout()) {
		return usageErrorf("this download is not for a terminal: name a file or redirect standard output")
	}
	if _, err := cmd.OutOrStdout().Write(data); err != nil {
		return fmt.Errorf("write standard output: %w", err)
	}
	return nil
}

// printDone reports a command whose whole result is that it did something to one thing.
func printDone(cmd *cobra.Command, did, to string) error {
	return printResult(cmd, map[string]string{did: to}, func(out *screen.Screen) {
		out.Linef("%s%s %s", strings.ToUpper(did[:1]), did[1:], to)
	})
}
