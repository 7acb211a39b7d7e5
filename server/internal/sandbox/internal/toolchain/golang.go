package toolchain

import (
	"context"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// newEnoughGo has an older go command fetch the release that is asked for, as it would for the user.
// That comes from Go's own module, and is checked against Go's checksum database.
func newEnoughGo(ctx context.Context, program, asked string) (string, error) {
	resolved, _ := filepath.EvalSymlinks(program)
	stamp, _ := os.ReadFile(filepath.Join(filepath.Dir(filepath.Dir(resolved)), "VERSION"))
	installed, _, _ := strings.Cut(string(stamp), "\n")
	if !version.IsValid(installed) || version.Compare(asked, installed) <= 0 {
		return program, nil
	}
	// A suffix would name a program on PATH.
	asked, _, _ = strings.Cut(asked, "-")
	if asked == version.Lang(asked) {
		asked += ".0"
	}
	cmd := exec.CommandContext(ctx, program, "env", "GOROOT")
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "GOTOOLCHAIN="+asked)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	root, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the project asks for %s, which %s could not fetch (%s); install it", asked, installed, strings.TrimSpace(complaint.String()))
	}
	return filepath.Join(strings.TrimSpace(string(root)), "bin", "go"), nil
}
