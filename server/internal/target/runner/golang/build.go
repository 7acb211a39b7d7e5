package golang

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/runner"
	"github.com/patchlane/patchlane/server/internal/target/runner/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// suite is a tree's test binaries.
type suite struct {
	box      runner.Box
	layout   *layout
	plan     runner.Plan
	limit    sandbox.Limits
	binaries map[string]*binary
	// faults holds the compiler's complaint by package folder, and fault the one about the whole tree.
	faults map[string]string
	fault  string
	// unreported holds the build's commands until a report has carried them.
	unreported []runner.Command
}

// binary is one package's tests.
type binary struct {
	dir   string
	path  string
	files []*testFile
	// declared maps a test function to its file.
	declared map[string]string
	// receipts is nil where the tests were not witnessed.
	receipts receipts
	covered  bool
}

// Build links every test binary that the plan needs, before any of the tree's code runs.
func (r *Runner) Build(ctx context.Context, box runner.Box, plan runner.Plan) (runner.Suite, error) {
	s := &suite{box: box, plan: plan, layout: r.layout, limit: r.config.Limits, binaries: map[string]*binary{}, faults: map[string]string{}}
	if plan.Files != r.base {
		var err error
		if s.layout, err = readLayout(plan.Files); err != nil {
			s.fault = err.Error()
			return s, nil
		}
		if s.layout.invented {
			s.layout.modules["."] = r.layout.modules["."]
		}
	}
	if err := r.generate(ctx, s); err != nil || s.fault != "" {
		return s, err
	}
	untouched, err := r.untouched(ctx, box, plan.Files)
	if err != nil {
		return nil, err
	}
	var tested, untested []string
	for _, dir := range s.layout.dirs() {
		files := r.wantedTests(s, dir)
		switch {
		case len(files) == 0:
			if plan.Names == nil && plan.TestFiles == nil && !untouched[dir] {
				untested = append(untested, dir)
			}
		case untouched[dir]:
			s.binaries[dir] = &binary{dir: dir, path: binaryPath(prebuiltDir, dir), files: files}
		default:
			s.binaries[dir] = &binary{dir: dir, path: binaryPath(runner.BuildDir, dir), files: files}
			tested = append(tested, dir)
		}
	}
	for module, dirs := range s.layout.byModule(tested) {
		if err := s.link(ctx, module, dirs, s.coverPackages(module)); err != nil {
			return nil, err
		}
	}
	for module, dirs := range s.layout.byModule(untested) {
		if err := s.compile(ctx, module, dirs); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// generate runs the target's build commands, with the programs that its prepare commands installed.
func (r *Runner) generate(ctx context.Context, s *suite) error {
	for _, args := range r.config.Build {
		result, err := s.exec(ctx, sandbox.Command{Args: append([]string{"sh", "-c", `PATH=$0:$PATH exec "$@"`, stage.Dir + "/bin"}, args...)})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 {
			s.fault = fmt.Sprintf("%s failed: %s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
			break
		}
	}
	return nil
}

// wantedTests returns a package's test files, or none if the plan has no use for them.
func (r *Runner) wantedTests(s *suite, dir string) []*testFile {
	if s.plan.TestFiles != nil && !slices.ContainsFunc(s.plan.TestFiles, func(name string) bool { return s.layout.testedBy(name) == dir }) {
		return nil
	}
	context, wanted := r.buildContext(s.plan.Files), s.plan.Names == nil
	var files []*testFile
	for _, name := range s.layout.packages[dir].testFiles {
		if selects(context, name) {
			files = append(files, parseTestFile(name, content(s.plan.Files, name)))
		}
	}
	if !wanted && len(s.layout.selected(s.plan.Names, dir, files)) == 0 {
		return nil
	}
	return files
}

// testedBy returns the nearest package with tests that holds a file.
func (l *layout) testedBy(name string) string {
	dir := path.Dir(name)
	for dir != "." && (l.packages[dir] == nil || len(l.packages[dir].testFiles) == 0) {
		dir = path.Dir(dir)
	}
	return dir
}

// selected returns the tests of a package that the names mean.
func (l *layout) selected(names []string, dir string, files []*testFile) []string {
	var tests []string
	for _, file := range files {
		for _, function := range file.functions {
			for _, name := range names {
				if test, ok := l.resolve(name, dir, function.name); ok {
					tests = append(tests, test)
				}
			}
		}
	}
	return tests
}

// exec runs one step of the build. A build that a limit cut short says nothing about the tree.
func (s *suite) exec(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := s.box.Exec(ctx, command)
	if err != nil {
		return result, err
	}
	s.unreported = append(s.unreported, runner.Command{Args: command.Args, Result: result})
	if result.Exceeded != "" {
		return result, fmt.Errorf("the build passed the sandbox's %s limit", result.Exceeded)
	}
	if trouble := machineTrouble.Find(result.Stderr); trouble != nil && result.ExitCode != 0 {
		return result, fmt.Errorf("the build could not run: %s", trouble)
	}
	return result, nil
}

var machineTrouble = regexp.MustCompile(`(?m)^.*(: signal: killed|no space left on device|cannot allocate memory|resource temporarily unavailable|GOCACHEPROG).*$`)

// linkArgs is a go test that keeps each binary instead of running it. Unlike -c, it copes with
// packages of the same name and goes on past one that does not build.
func linkArgs(into string) []string {
	keep := `mkdir -p "` + into + `$PWD" && cp "$0" "` + into + `$PWD/` + binaryName + `"`
	return []string{"go", "test", "-vet=off", "-count=1", "-exec", "sh -c '" + keep + "'"}
}

const binaryName = "package.test"

func binaryPath(root, dir string) string { return path.Join(root, sandbox.WorkDir, dir, binaryName) }

// linkedDirs reads a list of binaries.
func linkedDirs(listing []byte, root string) map[string]bool {
	dirs := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		if inSandbox, ok := strings.CutPrefix(line, root); ok {
			dirs[treePath(path.Dir(inSandbox))] = true
		}
	}
	return dirs
}

// link builds the test binaries of one module. Witnesses and canaries come in through an overlay
// that is gone before any test runs, so the tree stays as it is.
func (s *suite) link(ctx context.Context, module string, dirs, cover []string) error {
	overlayDir := sandbox.ScratchDir + "/" + rand.Text()
	args := linkArgs(runner.BuildDir)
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
	const script = `xargs -0 rm -f; "$@" >&2; status=$?; rm -rf "$0"; find ` + runner.BuildDir + ` -type f 2>/dev/null; exit $status`
	result, err := s.exec(ctx, sandbox.Command{
		Args: append([]string{"sh", "-c", script, overlayDir}, args...), Stdin: []byte(strings.Join(stale, "\x00")),
		Dir: path.Join(sandbox.WorkDir, module), Env: s.layout.moduleEnv(module),
	})
	if err != nil {
		return err
	}
	s.unreported[len(s.unreported)-1].Args = args
	linked := linkedDirs(result.Stdout, runner.BuildDir)
	var failed []string
	for _, dir := range dirs {
		if s.binaries[dir].covered = len(cover) > 0; !linked[dir] {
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

// compile checks the packages that have no tests, which a patch can break as well as any.
func (s *suite) compile(ctx context.Context, module string, dirs []string) error {
	args := []string{"go", "list", "-e", "-export", "-f", `{{if and (or .GoFiles .CgoFiles) (not .Export)}}{{.Dir}}{{"\t"}}{{printf "%q" (print .Error .DepsErrors)}}{{end}}`}
	for _, dir := range dirs {
		args = append(args, s.layout.within(dir))
	}
	result, err := s.exec(ctx, sandbox.Command{Args: args, Dir: path.Join(sandbox.WorkDir, module), Env: s.layout.moduleEnv(module)})
	for line := range strings.Lines(string(result.Stdout)) {
		if dir, why, ok := strings.Cut(line, "\t"); ok {
			s.faults[treePath(dir)] = complaint(append([]byte(strings.ReplaceAll(why, `\n`, "\n")), result.Stderr...))
		}
	}
	return err
}

func (s *suite) putOverlay(ctx context.Context, overlayDir string, dirs []string) error {
	files, replace := map[string]tree.File{}, map[string]string{}
	if s.layout.invented {
		maps.Copy(replace, inventedFiles)
	}
	for _, dir := range dirs {
		b := s.binaries[dir]
		b.receipts = receipts{}
		for _, file := range append(slices.Clone(b.files), parseTestFile(canaryFile(dir, b.files[0].pkg, s.plan.Canaries))) {
			files["files/"+file.name] = tree.File{Data: file.witnessed(b.receipts)}
			replace[path.Join(sandbox.WorkDir, file.name)] = path.Join(overlayDir, "files", file.name)
		}
	}
	files["overlay.json"] = tree.File{Data: overlayJSON(replace)}
	overlay, err := tree.New(files)
	if err != nil {
		return err
	}
	return runner.Put(ctx, s.box, overlayDir, overlay)
}

func overlayJSON(replace map[string]string) []byte {
	encoded, _ := json.Marshal(map[string]any{"Replace": replace}) // maps of strings always encode
	return encoded
}
