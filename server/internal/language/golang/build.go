package golang

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// suite is a tree's test binaries.
type suite struct {
	box      language.Box
	layout   *layout
	plan     language.Plan
	limit    sandbox.Limits
	binaries map[string]*binary
	// stage clears away what one run leaves before the next. It is nil where nothing can run.
	stage *stage.Stage
	// faults holds the compiler's complaint by package folder, and fault the one about the whole tree.
	faults map[string]string
	fault  string
	// unreported holds the build's commands until a report has carried them.
	unreported []language.Command
}

// binary is one package's tests.
type binary struct {
	dir   string
	path  string
	files []*testFile
	// declared maps a test function to its file.
	declared map[string]string
	// receipts and canaries are nil where nothing was planted.
	receipts map[string]string
	canaries []language.Canary
	covered  bool
	// unpatched marks the base's binary in another tree. No change is in it for canaries to catch.
	unpatched bool
}

func (b *binary) plant(planted *planting) {
	b.receipts, b.canaries = planted.receipts(b.dir, b.files), planted.canaries
}

// Build links every test binary that the plan needs, before any of the tree's code runs.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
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
	changes := tree.Compare(r.base, plan.Files)
	base, err := r.prebuilt(ctx, box, changes)
	if err != nil {
		return nil, err
	}
	changed := map[string]bool{}
	for _, change := range changes {
		changed[path.Dir(change.Path)] = true
	}
	var reused, tested, compiled []string
	for _, dir := range s.layout.dirs() {
		files := r.wantedTests(s, dir)
		// Code can build beside its tests and not without them, so a changed package is compiled both ways.
		if plan.Names == nil && plan.TestFiles == nil && (len(files) == 0 && !base.compiles[dir] || changed[dir]) {
			compiled = append(compiled, dir)
		}
		if len(files) == 0 {
			continue
		}
		b := &binary{dir: dir, path: binaryPath(language.BuildDir, dir), files: files}
		if s.binaries[dir] = b; base.linked[dir] {
			b.plant(basePlanting)
			b.unpatched, reused = len(changed) > 0, append(reused, dir)
		} else {
			tested = append(tested, dir)
		}
	}
	if err := s.copyPrebuilt(ctx, reused); err != nil {
		return nil, err
	}
	if err := s.buildAll(ctx, tested, compiled); err != nil {
		return nil, err
	}
	s.stage, err = stage.Build(ctx, box, plan, "", nil)
	return s, err
}

// buildAll links tests and, meanwhile, compiles the packages that linking does not show to be sound.
func (s *suite) buildAll(ctx context.Context, tested, compiled []string) error {
	linked, beside, apart := s.layout.byModule(tested), map[string][]string{}, map[string][]string{}
	for module, dirs := range s.layout.byModule(compiled) {
		if len(linked[module]) > 0 && !slices.ContainsFunc(dirs, func(dir string) bool { return !s.linkingCompiles(dir, tested) }) {
			beside[module] = dirs
		} else {
			apart[module] = dirs
		}
	}
	plain := &suite{box: s.box, layout: s.layout, limit: s.limit, faults: map[string]string{}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		for module, dirs := range linked {
			err = errors.Join(err, s.link(ctx, module, dirs, beside[module], s.coverPackages(module)))
		}
		return err
	})
	group.Go(func() (err error) {
		for module, dirs := range apart {
			err = errors.Join(err, plain.compile(ctx, module, dirs))
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	s.unreported = append(s.unreported, plain.unreported...)
	for dir, fault := range plain.faults {
		s.refuse(dir, fault)
	}
	return nil
}

var coverName = regexp.MustCompile(`(?i)gocover_|_cover_atomic_`)

// linkingCompiles reports whether go test compiles a package as go build would: with no test file
// inside it, and with no use for the names that coverage adds.
func (s *suite) linkingCompiles(dir string, tested []string) bool {
	pkg := s.layout.packages[dir]
	if !slices.Contains(tested, dir) {
		return len(pkg.testFiles) == 0 && !slices.Contains(s.coverPackages(s.layout.moduleOf(dir)), s.layout.importPath(dir))
	}
	return !pkg.innerTests && !slices.ContainsFunc(s.plan.Cover, func(name string) bool { return coverName.Match(content(s.plan.Files, name)) })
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
	if s.plan.TestFiles != nil && !slices.ContainsFunc(s.plan.TestFiles, func(name string) bool {
		// Any package's tests may use a helper or a data file.
		return path.Dir(name) == dir || !strings.HasSuffix(name, "_test.go")
	}) {
		return nil
	}
	files := r.testFiles(s.plan.Files, s.layout.packages[dir])
	if s.plan.Names != nil && len(s.layout.selected(s.plan.Names, dir, files)) == 0 {
		return nil
	}
	return files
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
