package golang

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

var _ example.Varier = (*Runner)(nil)

// Instrument varies the tests of the module that holds the first changed file.
func (r *Runner) Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject) (example.Program, error) {
	generated := &suite{box: box, limit: r.config.Limits}
	if err := r.generate(ctx, generated); err != nil {
		return nil, err
	}
	if generated.fault != "" {
		return nil, errors.New(generated.fault)
	}
	found, err := readLayout(subject.Files)
	if err != nil {
		return nil, err
	}
	if found.invented {
		found.modules["."] = r.layout.modules["."]
	}
	home := "."
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(subject.Changed))) {
		if module := found.testedBy(path.Dir(name)); module != "" && path.Ext(name) == ".go" {
			home = module
		}
	}
	module := vary.Module{
		Dir: home, Path: found.modules[home], Imports: map[string][]string{}, Copied: map[string]string{}, Env: append(found.moduleEnv(home), FastBuild),
		Read: func(name string) []byte { return content(subject.Files, name) },
	}
	for _, dir := range found.dirs() {
		if found.testedBy(dir) != home {
			continue
		}
		if found.isCopy(dir) {
			module.Copied[dir] = found.importPath(dir)
		}
		module.Imports[dir] = slices.AppendSeq([]string{}, maps.Keys(found.packages[dir].imports))
	}
	byDir, constraints := map[string][]string{}, r.buildContext(subject.Files)
	for _, name := range subject.Files.Paths() {
		if path.Ext(name) == ".go" {
			byDir[path.Dir(name)] = append(byDir[path.Dir(name)], name)
		}
	}
	module.Sources = func(dir string) []string {
		return slices.DeleteFunc(slices.Clone(byDir[dir]), func(name string) bool {
			match, _ := constraints.MatchFile(path.Split(name))
			return !match
		})
	}
	return vary.Instrument(ctx, box, subject, module)
}
