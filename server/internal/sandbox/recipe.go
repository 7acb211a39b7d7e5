package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
)

// Check refuses a recipe that no back end can build as written.
func (r Recipe) Check() error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if r.Name == "" || r.Name[0] == '.' || strings.Trim(r.Name, allowed) != "" {
		return fmt.Errorf("the snapshot name %q must be letters, digits, '.', '_' and '-'", r.Name)
	}
	for _, step := range r.Steps {
		if err := step.Check(); err != nil {
			return fmt.Errorf("snapshot %s: %w", r.Name, err)
		}
	}
	return nil
}

// Digest is the snapshot's key. toolchain is whatever tells one installation of the tools from
// another in the back end that asks. Keys of one lineage are the same up to their last dash.
func (r Recipe) Digest(toolchain string) string {
	r.Inputs, r.Registries = nil, false
	if r.Lineage == "" {
		return digest(r, toolchain)
	}
	return BriefPrefix + digest(r.Name, r.Lineage, r.Parents, toolchain)[:16] + "-" + digest(r, toolchain)
}

func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // Plain values, and a hash cannot fail.
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Run runs the steps in a sandbox where the snapshot's folder is writable. env comes before each
// step's own, and redact is applied to whatever a step printed.
func (r Recipe) Run(ctx context.Context, box Sandbox, env []string, redact func(string) string, progress func(string)) error {
	for i, step := range r.Steps {
		line := text.Line(strings.Join(step.Args, " "), 100)
		if progress != nil && (r.Doing == "" || i == 0) {
			progress(cmp.Or(r.Doing, line))
		}
		step.Env = append(env[:len(env):len(env)], step.Env...)
		result, err := box.Exec(ctx, step)
		if err != nil {
			return fmt.Errorf("the step `%s` could not run: %w", line, err)
		}
		if result.ExitCode != 0 || result.Exceeded != "" {
			output := redact(string(result.Stdout) + string(result.Stderr))
			return &StepError{Step: line, ExitCode: result.ExitCode, Exceeded: result.Exceeded, Output: text.Clip(output, 4000)}
		}
	}
	return nil
}

// StepError is a step of a recipe that ran and failed.
type StepError struct {
	Step     string
	ExitCode int
	Exceeded Limit
	Output   string
}

func (e *StepError) Error() string {
	how := fmt.Sprintf("exited with status %d", e.ExitCode)
	if e.Exceeded != "" {
		how = fmt.Sprintf("passed its %s limit", e.Exceeded)
	}
	return strings.TrimSpace(fmt.Sprintf("the step `%s` %s:\n%s", e.Step, how, e.Output))
}

// Toolchain asks each tool for its version, inside a sandbox.
func Toolchain(ctx context.Context, box Sandbox, tools []string) (string, error) {
	var versions []string
	for _, tool := range tools {
		name := tool[strings.LastIndexByte(tool, '/')+1:]
		ask := []string{name, "--version"}
		if name == "go" {
			ask[1] = "version"
		}
		// Outside WorkDir, so that no file of the target chooses the version.
		result, err := box.Exec(ctx, Command{Args: ask, Dir: TempDir})
		if err != nil {
			return "", err
		}
		if result.ExitCode == 126 || result.ExitCode == 127 {
			return "", fmt.Errorf("%w: %s does not start in the sandbox: %s", ErrToolMissing, name, text.Line(string(result.Stderr), 300))
		}
		versions = append(versions, versionLine(name, result))
	}
	return strings.Join(versions, "; "), nil
}

func versionLine(name string, result Result) string {
	if result.ExitCode != 0 {
		return name
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(result.Stdout)+string(result.Stderr)), "\n")
	line = regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(line, "")
	// pip adds the folder that it runs from.
	line, _, _ = strings.Cut(line, " from /")
	if !strings.Contains(strings.ToLower(line), strings.TrimRight(name, "0123456789.")) {
		line = name + " " + line
	}
	return text.Line(line, 100)
}

// Limits bounds the sandbox in which the steps run. A first build can be slow and large.
func (Recipe) Limits() Limits {
	return Limits{Time: 30 * time.Minute, MemoryBytes: 8 << 30, DiskBytes: 20 << 30}.Filled()
}
