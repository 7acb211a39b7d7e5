package intake

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// maxCrashInput is the contract's bound on a reproducer's file.
const maxCrashInput = 4 << 20

// ReadCrashInput reads the file that made a fuzzer crash, and finds the Go package that it belongs to.
func ReadCrashInput(path string, settings *Options) error {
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
