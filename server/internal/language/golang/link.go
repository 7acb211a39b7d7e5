package golang

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// FastBuild trades memory for about a tenth of the go command's time. It is for builds, never tests.
const FastBuild = "GOGC=400"

// exec runs one step of the build. A build that a limit cut short says nothing about the tree.
func (s *suite) exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	// A short limit is meant for tests. The compiler ends by itself.
	command.Timeout = max(s.limit.Time, sandbox.DefaultLimits.Time)
	command.Env = append(command.Env, FastBuild)
	result, err := s.box.Exec(ctx, command)
	if err != nil {
		return result, err
	}
	s.unreported = append(s.unreported, language.Command{Args: command.Args, Result: result})
	if result.Exceeded != "" {
		return result, fmt.Errorf("the build passed the sandbox's %s limit", result.Exceeded)
	}
	if result.ExitCode > 128 {
		return result, fmt.Errorf("the build was killed by signal %d", result.ExitCode-128)
	}
	if trouble := machineTrouble.Find(result.Stderr); trouble != nil && result.ExitCode != 0 {
		return result, fmt.Errorf("the build could not run: %s", trouble)
	}
	return result, nil
}

var machineTrouble = regexp.MustCompile(`(?m)^.*(: signal: killed|no space left on device|cannot allocate memory|resource temporarily unavailable|GOCACHEPROG).*$`)

// keepBinary has go test keep each binary instead of running it. Unlike -c, that copes with packages
// of the same name and goes on past one that does not build.
const (
	binaryName = "package.test"
	keepBinary = `sh -c 'mkdir -p "` + language.BuildDir + `$PWD" && cp "$0" "` + language.BuildDir + `$PWD/` + binaryName + `"'`
)

func binaryPath(dir string) string {
	return path.Join(language.BuildDir, sandbox.WorkDir, dir, binaryName)
}

// TreePath turns a path in the sandbox into one in the tree.
func TreePath(inSandbox string) string {
	return path.Clean("./" + strings.TrimPrefix(inSandbox, sandbox.WorkDir))
}

// link builds the test binaries of one module. Witnesses and canaries come in through an overlay
// that is gone before any test runs, so the tree stays as it is.
func (s *suite) link(ctx context.Context, module string, dirs, cover []string) error {
	overlayDir := sandbox.ScratchDir + "/" + rand.Text()
	args := []string{"go", "test", "-vet=off", "-count=1", "-exec", keepBinary}
	if len(s.plan.Canaries) > 0 {
		if err := s.putOverlay(ctx, overlayDir, dirs); err != nil {
			return err
		}
		args = append(args, "-overlay", overlayDir+"/overlay.json")
	}
	if len(cover) > 0 {
		args = append(args, "-coverpkg", strings.Join(cover, ","))
	}
	var stale []string
	for _, dir := range dirs {
		args, stale = append(args, s.layout.within(dir)), append(stale, s.binaries[dir].path)
	}
	const script = `xargs -0 rm -f; "$@" >&2; status=$?; rm -rf "$0"; find ` + language.BuildDir + ` -type f 2>/dev/null; exit $status`
	result, err := s.exec(ctx, sandbox.Command{
		Args: append([]string{"sh", "-c", script, overlayDir}, args...), Stdin: []byte(strings.Join(stale, "\x00")),
		Dir: path.Join(sandbox.WorkDir, module), Env: s.layout.moduleEnv(module),
	})
	if err != nil {
		return err
	}
	s.unreported[len(s.unreported)-1].Args = args
	linked := strings.Split(string(result.Stdout), "\n")
	var failed []string
	for _, dir := range dirs {
		s.binaries[dir].covered = len(cover) > 0
		if !slices.Contains(linked, s.binaries[dir].path) {
			failed = append(failed, dir)
		}
	}
	if len(failed) > 0 && len(cover) > 0 {
		return s.link(ctx, module, failed, nil)
	}
	for _, dir := range failed {
		delete(s.binaries, dir)
		if result.ExitCode != 0 {
			s.faults[dir] = complaint(bytes.ReplaceAll(result.Stderr, []byte(overlayDir+"/files/"), nil))
		}
	}
	return nil
}

var progressLine = regexp.MustCompile(`(?m)^(ok  |\?   |FAIL)(\t.*)?\n`)

func complaint(output []byte) string {
	return "the build failed: " + string(bytes.TrimSpace(progressLine.ReplaceAll(output, nil)))
}

// unbuiltPackages prints a line for each package that does not build: its folder, and each error in quotes.
const unbuiltPackages = `{{if and (or .GoFiles .CgoFiles) (not .Export)}}{{.Dir}}{{"\t"}}` +
	`{{with .Error}}{{printf "%q\t" .Error}}{{end}}{{range .DepsErrors}}{{printf "%q\t" .Error}}{{end}}{{end}}`

// compile checks that packages build without their tests.
func (s *suite) compile(ctx context.Context, module string, dirs []string) error {
	args := []string{"go", "list", "-e", "-export", "-f", unbuiltPackages}
	for _, dir := range dirs {
		args = append(args, s.layout.within(dir))
	}
	result, err := s.exec(ctx, sandbox.Command{Args: args, Dir: path.Join(sandbox.WorkDir, module), Env: s.layout.moduleEnv(module)})
	if result.ExitCode != 0 {
		for _, dir := range dirs {
			s.faults[dir] = complaint(result.Stderr)
		}
	}
	for line := range strings.Lines(string(result.Stdout)) {
		dir, errs, ok := strings.Cut(line, "\t")
		if !ok {
			continue
		}
		var why []byte
		for quoted := range strings.SplitSeq(errs, "\t") {
			unquoted, _ := strconv.Unquote(quoted)
			why = fmt.Appendln(why, unquoted)
		}
		s.faults[TreePath(dir)] = complaint(append(why, result.Stderr...))
	}
	return err
}

func (s *suite) putOverlay(ctx context.Context, overlayDir string, dirs []string) error {
	planted, packages := &planting{secret: rand.Text(), canaries: s.plan.Canaries}, map[string][]*testFile{}
	for _, dir := range dirs {
		b := s.binaries[dir]
		b.receipts, b.canaries = planted.receipts(dir, b.files), planted.canaries
		packages[dir] = b.files
	}
	overlay, err := planted.overlay(overlayDir, s.layout, packages)
	if err != nil {
		return err
	}
	return language.Put(ctx, s.box, overlayDir, overlay)
}
