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
	command.Timeout = max(s.runner.config.Limits.Time, sandbox.DefaultLimits.Time)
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

// machineTrouble matches a line such as "compile: signal: killed", which is no complaint about the source.
var machineTrouble = regexp.MustCompile(`(?m)^.*(: signal: killed|no space left on device|cannot allocate memory|resource temporarily unavailable|GOCACHEPROG).*$`)

// goCommand repeats the settings that GOFLAGS holds, since a target's env may replace that.
func (s *suite) goCommand(args ...string) []string {
	return slices.Concat([]string{"go"}, args, s.runner.settings.flags())
}

const binaryName, twinName = "package.test", "covered.test"

// keepBinary has go test keep each binary instead of running it. Unlike -c, that copes with packages
// of the same name and goes on past one that does not build.
func keepBinary(name string) string {
	return `sh -c 'mkdir -p "` + language.BuildDir + `$PWD" && cp "$0" "` + language.BuildDir + `$PWD/` + name + `"'`
}

func (b *binary) path() string { return path.Join(language.BuildDir, sandbox.WorkDir, b.dir, b.name) }

// TreePath turns a path in the sandbox into one in the tree.
func TreePath(inSandbox string) string {
	return path.Clean("./" + strings.TrimPrefix(inSandbox, sandbox.WorkDir))
}

// linkModule builds one module's test binaries, with coverage where that is wished for and builds.
func (s *suite) linkModule(ctx context.Context, module string, dirs []string) error {
	cover := s.coverPatterns(module)
	var plain, covered, twins []*binary
	for _, dir := range dirs {
		switch b := s.binaries[dir]; {
		case cover == "":
			plain = append(plain, b)
		case slices.ContainsFunc(b.files, func(file *testFile) bool { return file.noticesCoverage }):
			b.twin = &binary{dir: dir, name: twinName, files: b.files}
			plain, twins = append(plain, b), append(twins, b.twin)
		default:
			covered = append(covered, b)
		}
	}
	if _, _, err := s.link(ctx, module, twins, cover); err != nil {
		return err
	}
	failed, _, err := s.link(ctx, module, covered, cover)
	if err != nil {
		return err
	}
	failed, fault, err := s.link(ctx, module, append(plain, failed...), "")
	for _, b := range failed {
		delete(s.binaries, b.dir)
		if fault != "" {
			s.faults[b.dir] = fault
		}
	}
	return err
}

// link builds binaries of one name, and returns those that it did not make and any complaint. Witnesses
// and canaries come in through an overlay that is gone before any test runs, so the tree stays as it is.
func (s *suite) link(ctx context.Context, module string, binaries []*binary, cover string) (failed []*binary, fault string, err error) {
	if len(binaries) == 0 {
		return nil, "", nil
	}
	overlayDir := sandbox.ScratchDir + "/" + rand.Text()
	args := s.goCommand("test", "-vet=off", "-count=1", "-exec", keepBinary(binaries[0].name))
	if len(s.plan.Canaries) > 0 {
		if err := s.plant(ctx, overlayDir, binaries); err != nil {
			return nil, "", err
		}
		args = append(args, "-overlay", overlayDir+"/overlay.json")
	}
	if cover != "" {
		args = append(args, "-coverpkg", cover)
	}
	var stale []string
	for _, b := range binaries {
		args, stale = append(args, s.layout.within(b.dir)), append(stale, b.path())
	}
	const script = `xargs -0 rm -f; "$@" >&2; status=$?; rm -rf "$0"; find ` + language.BuildDir + ` -type f 2>/dev/null; exit $status`
	result, err := s.exec(ctx, sandbox.Command{
		Args: append([]string{"sh", "-c", script, overlayDir}, args...), Stdin: []byte(strings.Join(stale, "\x00")),
		Dir: path.Join(sandbox.WorkDir, module), Env: s.layout.moduleEnv(module),
	})
	if err != nil {
		return nil, "", err
	}
	s.unreported[len(s.unreported)-1].Args = args
	linked := strings.Split(string(result.Stdout), "\n")
	for _, b := range binaries {
		if slices.Contains(linked, b.path()) {
			b.covered = cover != ""
		} else {
			failed = append(failed, b)
		}
	}
	if result.ExitCode != 0 {
		fault = complaint(bytes.ReplaceAll(result.Stderr, []byte(overlayDir+"/files/"), nil))
	}
	return failed, fault, nil
}

// progressLine matches go test's line for a package: "FAIL\texample.com/m [build failed]".
var progressLine = regexp.MustCompile(`(?m)^(ok  |\?   |FAIL)(\t.*)?\n`)

func complaint(output []byte) string {
	return "the build failed: " + string(bytes.TrimSpace(progressLine.ReplaceAll(output, nil)))
}

// unbuiltPackages prints a line for each package that does not build: its folder, and each error in quotes.
const unbuiltPackages = `{{if and (or .GoFiles .CgoFiles) (not .Export)}}{{.Dir}}{{"\t"}}` +
	`{{with .Error}}{{printf "%q\t" .Error}}{{end}}{{range .DepsErrors}}{{printf "%q\t" .Error}}{{end}}{{end}}`

// compile checks that packages build without their tests.
func (s *suite) compile(ctx context.Context, module string, dirs []string) error {
	args := s.goCommand("list", "-e", "-export", "-f", unbuiltPackages)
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
