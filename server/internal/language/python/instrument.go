package python

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/python/vary"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var _ example.Varier = (*Runner)(nil)

// Instrument implements example.Varier.
func (r *Runner) Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject) (example.Program, error) {
	s, err := r.build(ctx, box, language.Plan{Files: subject.Files})
	if err != nil {
		return nil, err
	}
	if s.Fault != "" {
		return nil, errors.New(s.Fault)
	}
	project := vary.Project{
		Support: []string{}, Sources: []string{},
		Python: "export PATH=" + programs + ":$PATH; " + startPython, Session: func(files []string) any { return s.session(files) },
	}
	patterns := config.Names(strings.Join(pytestSetting(r.Base, "python_files"), " "))
	// Tests elsewhere, such as those of an example project, may need packages that are not installed.
	testPaths := pytestSetting(r.Base, "testpaths")
	for i, dir := range testPaths {
		testPaths[i] = path.Clean(dir)
	}
	isInSuite := func(name string) bool {
		isReproducers := func(id string) bool { return strings.HasPrefix(id, name+"::") }
		return testPaths == nil || config.Matches(testPaths, name) || slices.ContainsFunc(subject.Reproducer, isReproducers)
	}
	for _, name := range subject.Files.Paths() {
		if file, _ := subject.Files.File(name); path.Ext(name) != ".py" || file.Mode == tree.Symlink {
			continue
		}
		if r.Config.Class(name) != config.Test {
			project.Sources = append(project.Sources, name)
			continue
		}
		project.Support = append(project.Support, name)
		if (s.collects(name) || patterns.Match(path.Base(name))) && isInSuite(name) {
			project.Tests = append(project.Tests, name)
		}
	}
	return vary.Instrument(ctx, box, subject, project)
}
