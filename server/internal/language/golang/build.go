package golang

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// suite is a tree's test binaries.
type suite struct {
	runner   *Runner
	box      language.Box
	plan     language.Plan
	layout   *layout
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
	// dir is the package's folder, and name the program's own.
	dir, name string
	files     []*testFile
	// receipts and canaries are nil where nothing was planted.
	receipts map[string]string
	canaries []language.Canary
	// covered is set if it measures coverage. Where that could change a result, a twin measures instead.
	covered bool
	twin    *binary
}

// Build links every test binary that the plan needs, before any of the tree's code runs.
func (r *Runner) Build(ctx context.Context, box language.Box, plan language.Plan) (language.Suite, error) {
	s := &suite{runner: r, box: box, plan: plan, binaries: map[string]*binary{}, faults: map[string]string{}}
	if err := s.generate(ctx); err != nil || s.fault != "" {
		return s, err
	}
	// Code can build beside its tests and not without them, so a whole tree is compiled both ways.
	if plan.Names == nil && plan.TestFiles == nil {
		for module, dirs := range s.layout.byModule(s.layout.dirs()) {
			if err := s.compile(ctx, module, dirs); err != nil {
				return nil, err
			}
		}
	}
	for _, dir := range s.layout.dirs() {
		if files := s.wantedTests(dir); len(files) > 0 && s.faults[dir] == "" {
			s.binaries[dir] = &binary{dir: dir, name: binaryName, files: files}
		}
	}
	for module, dirs := range s.layout.byModule(slices.Sorted(maps.Keys(s.binaries))) {
		if err := s.linkModule(ctx, module, dirs); err != nil {
			return nil, err
		}
	}
	var err error
	s.stage, err = stage.Build(ctx, box, plan, "", nil)
	return s, err
}

// generate reads the tree's layout and runs the target's build commands, with the programs that its
// prepare commands installed. What the tree does wrong is left in fault.
func (s *suite) generate(ctx context.Context) (err error) {
	if s.layout, err = s.runner.layoutOf(s.plan.Files); err != nil {
		s.fault = err.Error()
		return nil
	}
	for _, args := range s.runner.config.Build {
		result, err := s.exec(ctx, sandbox.Command{Args: stage.WithPrograms(programsDir, args)})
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
func (s *suite) wantedTests(dir string) []*testFile {
	if !bearsOn(s.plan.TestFiles, dir) {
		return nil
	}
	files := s.runner.testFiles(s.plan.Files, s.layout.packages[dir])
	if s.plan.Names != nil && len(s.layout.selected(s.plan.Names, dir, files)) == 0 {
		return nil
	}
	return files
}

// bearsOn reports whether test files, or all if there are none, define or feed a package's tests.
func bearsOn(testFiles []string, dir string) bool {
	return testFiles == nil || slices.ContainsFunc(testFiles, func(name string) bool {
		// Any package's tests may use a helper or a data file.
		return path.Dir(name) == dir || !isTestFile(name)
	})
}

// selected returns the tests of a package that the names mean.
func (l *layout) selected(names []string, dir string, files []*testFile) []string {
	// A large suite's ids are nearly all of other packages.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		other, _, isID := strings.Cut(name, ":")
		return isID && other != dir && l.packages[other] != nil
	})
	var tests []string
	for _, file := range files {
		for _, function := range file.functions {
			for _, name := range names {
				if test, ok := l.resolve(name, dir, function.name); ok {
					tests = append(tests, test)
				} else if test, ok := l.resolve(language.SharedID(name), dir, function.name); ok {
					tests = append(tests, test)
				}
			}
		}
	}
	return tests
}
