// Package vary finds examples in Go. It wraps the calls in a package's tests, so that the probe can
// swap their arguments as they are made, marks the branches of the changed files, and builds once.
package vary

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// Module is what the Go runner knows of the module that a patch changes.
type Module struct {
	// Dir is its folder in the tree, and Path its import path.
	Dir, Path string
	// Packages is keyed by folder. It includes the copies of dependencies that are open to a patch.
	Packages map[string]*Package
	// Sources lists the files of a folder that the build constraints let in, and Read reads one.
	Sources func(dir string) []string
	Read    func(name string) []byte
	// Env is added to the go command's.
	Env []string
}

// Package is a package's import path, and what it and its tests import.
type Package struct {
	Path    string
	Imports map[string]bool
}

// mostPackages bounds the test binaries to link, each of which takes about as long as a search.
const mostPackages = 3

// Instrument implements example.Varier for one module.
func Instrument(ctx context.Context, box sandbox.Sandbox, subject example.Subject, described Module) (example.Program, error) {
	p := &program{box: box, subject: subject, module: newModule(described), suites: map[string]*suite{}}
	changedDirs, changedNames := p.markProduct()
	if len(changedDirs) == 0 {
		return p, nil
	}
	dirs := p.testedDirs(changedDirs)
	if len(dirs) > mostPackages {
		p.gap(strings.Join(dirs[mostPackages:], ", "), fmt.Sprintf("only the tests of the %d nearest packages are varied", mostPackages))
		dirs = dirs[:mostPackages]
	}
	only := oneSided(subject)
	for _, dir := range dirs {
		s := newSuite(p.module, dir, only)
		var refusal *refusal
		if err := p.build(ctx, s); errors.As(err, &refusal) {
			p.gap(dir, refusal.Error())
			continue
		} else if err != nil {
			return nil, err
		}
		p.suites[dir] = s
		p.listTests(s, changedNames)
	}
	return p, nil
}

func (p *program) gap(where, reason string) {
	p.outline.Gaps = append(p.outline.Gaps, example.Gap{Where: where, Reason: reason})
}

// markProduct instruments the changed files and the users of changed data. It returns the folders
// that have any, and the names of the changed functions.
func (p *program) markProduct() (dirs []string, names map[string]bool) {
	names = map[string]bool{}
	var blocks marker
	for _, dir := range p.packagesOfChange() {
		units := changedUnits(p.module.productFiles(dir), p.subject.Touched)
		for _, u := range units {
			_, inChangedFile := p.subject.Changed[u.file.path]
			if !u.changed && !inChangedFile {
				continue
			}
			blocks.mark(u)
			p.outline.Literals = append(p.outline.Literals, literals(u)...)
			if !slices.Contains(p.marked, u.file) {
				p.marked = append(p.marked, u.file)
			}
			names[u.names[0].Name] = names[u.names[0].Name] || u.changed
		}
		// A file that only the other side has still changes its package.
		if len(units) > 0 {
			dirs = append(dirs, dir)
		}
	}
	p.outline.Blocks = blocks.blocks
	return dirs, names
}

// packagesOfChange returns the nearest package folder of each changed file.
func (p *program) packagesOfChange() (dirs []string) {
	for _, name := range slices.Sorted(maps.Keys(p.subject.Changed)) {
		dir := path.Dir(name)
		for p.module.Packages[dir] == nil && dir != "." && path.Ext(name) != ".go" {
			dir = path.Dir(dir)
		}
		if _, ours := p.module.Packages[dir]; ours && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		} else if !ours && path.Ext(name) == ".go" && p.subject.Files.Has(name) {
			p.gap(name, "it is in no package of the module "+p.module.Path)
		}
	}
	return dirs
}

// testedDirs returns the folders whose tests link a changed package: the reproducer's, then the nearest.
func (p *program) testedDirs(changed []string) []string {
	all, dirs := slices.Sorted(maps.Keys(p.module.Packages)), slices.Clone(changed)
	for i := 0; i < len(dirs); i++ {
		for _, dir := range all {
			if p.module.Packages[dir].Imports[p.module.Packages[dirs[i]].Path] && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return !slices.ContainsFunc(p.module.Sources(dir), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	})
	return firstWhere(dirs, func(dir string) bool {
		return slices.ContainsFunc(p.subject.Reproducer, func(id string) bool { return strings.HasPrefix(id, dir+":") })
	})
}

// firstWhere moves some items to the front, and otherwise keeps their order.
func firstWhere[T any](items []T, first func(T) bool) []T {
	var front, back []T
	for _, item := range items {
		if first(item) {
			front = append(front, item)
		} else {
			back = append(back, item)
		}
	}
	return append(front, back...)
}

func (p *program) listTests(s *suite, changedNames map[string]bool) {
	var functions []*ast.FuncDecl
	for _, f := range s.files {
		functions = append(functions, testFunctions(f)...)
	}
	for _, function := range firstWhere(functions, func(function *ast.FuncDecl) bool { return mentions(function, changedNames) }) {
		test := example.Test{ID: s.dir + ":" + function.Name.Name, Name: function.Name.Name}
		test.Reproducer = slices.ContainsFunc(p.subject.Reproducer, func(id string) bool { return strings.HasPrefix(id+"/", test.ID+"/") })
		p.outline.Tests = append(p.outline.Tests, test)
	}
	p.outline.Tests = firstWhere(p.outline.Tests, func(test example.Test) bool { return test.Reproducer })
}

// testFunctions returns a file's tests, and the examples that go test would run.
func testFunctions(f *file) (all []*ast.FuncDecl) {
	for _, declaration := range f.syntax.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Recv != nil || function.Body == nil || function.Type.TypeParams != nil || function.Type.Results != nil {
			continue
		}
		name, parameters := function.Name.Name, function.Type.Params
		isTest := strings.HasPrefix(name, "Test") && parameters.NumFields() == 1 && strings.HasSuffix(f.text(parameters.List[0].Type), "testing.T")
		if isTest || strings.HasPrefix(name, "Example") && parameters.NumFields() == 0 && strings.Contains(strings.ToLower(f.text(function)), "output:") {
			all = append(all, function)
		}
	}
	return all
}
