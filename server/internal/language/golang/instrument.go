package golang

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var _ example.Varier = (*Runner)(nil)

// Instrument varies the tests of the module that holds the first changed file.
func (r *Runner) Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject) (example.Program, error) {
	generated := &suite{runner: r, box: box, plan: language.Plan{Files: subject.Files}}
	if err := generated.generate(ctx); err != nil {
		return nil, err
	}
	if generated.fault != "" {
		return nil, errors.New(generated.fault)
	}
	found := generated.layout
	home := "."
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(subject.Changed))) {
		if module := found.testedBy(path.Dir(name)); module != "" && path.Ext(name) == ".go" {
			home = module
		}
	}
	constraints := r.buildContext(subject.Files)
	module := vary.Module{
		Dir: home, Path: found.modules[home], Packages: map[string]*vary.Package{}, Env: append(found.moduleEnv(home), FastBuild),
		Read: func(name string) []byte { return content(subject.Files, name) },
		Sources: func(dir string) []string {
			return slices.DeleteFunc(slices.Clone(found.packages[dir].files), func(name string) bool {
				match, _ := constraints.MatchFile(path.Split(name))
				return !match
			})
		},
	}
	for dir, pkg := range found.packages {
		if found.testedBy(dir) == home {
			module.Packages[dir] = &vary.Package{Path: found.importPath(dir), Imports: pkg.imports}
		}
	}
	return vary.Instrument(ctx, box, subject, module)
}
