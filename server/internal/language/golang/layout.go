package golang

import (
	"cmp"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// layout is what the go command would find in a tree, read without running it.
type layout struct {
	// modules maps a folder to the path of the module that starts there.
	modules  map[string]string
	packages map[string]*goPackage
	// folders gives each package's folder by its import path.
	folders map[string]string
	// invented is set when the tree has no go.mod, so that the module's path is a guess.
	invented bool
	// workspace lists the folders that go.work uses.
	workspace []string
	// rootName is the name of the package at the root.
	rootName string
}

type goPackage struct {
	files   []string
	imports map[string]bool
}

// readLayout gives a tree with no go.mod the module path assumed or, if that is empty, a guess.
func readLayout(files *tree.Tree, assumed string) (*layout, error) {
	l := &layout{modules: map[string]string{}, packages: map[string]*goPackage{}, folders: map[string]string{}}
	for _, name := range builtFiles(files) {
		switch {
		case path.Base(name) == "go.mod":
			l.modules[path.Dir(name)] = modfile.ModulePath(content(files, name))
		case strings.HasSuffix(name, ".go"):
			l.add(name, content(files, name))
		}
	}
	if files.Has("go.work") {
		work, err := modfile.ParseWork("go.work", content(files, "go.work"), nil)
		if err != nil {
			return nil, fmt.Errorf("reading the workspace: %w", err)
		}
		for _, use := range work.Use {
			l.workspace = append(l.workspace, path.Clean(use.Path))
		}
	}
	if len(l.modules) == 0 || !files.Has("go.mod") && l.packages["."] != nil {
		l.invented, l.modules["."] = true, cmp.Or(assumed, l.guessModulePath())
	}
	maps.DeleteFunc(l.packages, func(dir string, _ *goPackage) bool { return l.moduleOf(dir) == "" })
	for dir := range l.packages {
		l.folders[l.importPath(dir)] = dir
	}
	return l, nil
}

// layoutOf keeps the module path that was guessed for the base, since the snapshots hold that one.
func (r *Runner) layoutOf(files *tree.Tree) (*layout, error) {
	if files == r.base {
		return r.layout, nil
	}
	return readLayout(files, r.layout.modules["."])
}

// content follows links, as the compiler does.
func content(files *tree.Tree, name string) []byte {
	resolved, _ := files.Resolve(name)
	file, _ := files.File(resolved)
	return file.Data
}

// builtFiles lists what "./..." takes in from the root, and from each module that has tests and lies in a
// folder which that passes over, such as _tools. A module that is a test's data is left out.
func builtFiles(files *tree.Tree) []string {
	names := slices.DeleteFunc(files.Paths(), ignoredByGo)
	for _, name := range files.Paths() {
		dir := path.Dir(name)
		isData := strings.Contains(dir, "testdata") || strings.Contains(dir, "fixture") || config.HasFolder(name, "vendor")
		if path.Base(name) != "go.mod" || !ignoredByGo(name) || isData {
			continue
		}
		module := files.Sub(dir).Filter(func(inner string) bool { return !ignoredByGo(inner) }).Under(dir).Paths()
		if slices.ContainsFunc(module, isTestFile) {
			names = append(names, module...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isTestFile(name string) bool { return strings.HasSuffix(name, "_test.go") }

// ignoredByGo reports whether "./..." passes over a file. A package may itself be called vendor.
func ignoredByGo(name string) bool {
	return config.HasFolder(path.Dir(name), "vendor") || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part[0] == '.' || part[0] == '_'
	})
}

func (l *layout) add(name string, source []byte) {
	dir := path.Dir(name)
	pkg := l.packages[dir]
	if pkg == nil {
		pkg = &goPackage{imports: map[string]bool{}}
		l.packages[dir] = pkg
	}
	pkg.files = append(pkg.files, name)
	packageName, imports := readHeader(name, source)
	if dir == "." && packageName != "main" && packageName != "" {
		l.rootName = strings.TrimSuffix(packageName, "_test")
	}
	for _, imported := range imports {
		pkg.imports[imported] = true
	}
}

// readHeader returns a file's package and imports, up to any mistake, which is the compiler's to complain of.
func readHeader(name string, source []byte) (packageName string, imports []string) {
	file, _ := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly|parser.SkipObjectResolution)
	for _, spec := range file.Imports {
		if imported, err := strconv.Unquote(spec.Path.Value); err == nil {
			imports = append(imports, imported)
		}
	}
	return file.Name.Name, imports
}

// moduleOf returns the folder of the module that holds dir, or "".
func (l *layout) moduleOf(dir string) string {
	for ; ; dir = path.Dir(dir) {
		if _, ok := l.modules[dir]; ok {
			return dir
		}
		if dir == "." {
			return ""
		}
	}
}

// within gives dir as the go command takes it in its module's folder.
func (l *layout) within(dir string) string {
	module := l.moduleOf(dir)
	if dir == module {
		return "."
	}
	return "./" + strings.TrimPrefix(dir, module+"/")
}

func (l *layout) importPath(dir string) string {
	return path.Join(l.modules[l.moduleOf(dir)], l.within(dir))
}

// moduleEnv lets a module that go.work leaves out be built at all.
func (l *layout) moduleEnv(module string) []string {
	if len(l.workspace) > 0 && !slices.Contains(l.workspace, module) {
		return []string{"GOWORK=off"}
	}
	return nil
}

// byModule groups package folders by their module's folder.
func (l *layout) byModule(dirs []string) map[string][]string {
	groups := map[string][]string{}
	for _, dir := range dirs {
		groups[l.moduleOf(dir)] = append(groups[l.moduleOf(dir)], dir)
	}
	return groups
}

func (l *layout) dirs() []string { return slices.Sorted(maps.Keys(l.packages)) }

// foreignImports lists what these packages import from outside the tree.
func (l *layout) foreignImports(dirs []string) []string {
	imports := map[string]bool{}
	for _, dir := range dirs {
		maps.Copy(imports, l.packages[dir].imports)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(imports)), func(imported string) bool {
		return l.folders[imported] != "" || imported == "" || imported == "C" || strings.ContainsAny(imported[:1], ".-/")
	})
}

// starters are the packages with which a test runs another program, or itself again.
var starters = []string{"os/exec", "golang.org/x/sys/execabs", "github.com/rogpeppe/go-internal/testscript", "rsc.io/script/scripttest", "gotest.tools/v3/icmd", "github.com/onsi/gomega/gexec"}

// startsPrograms reports whether a package's tests may run a program, themselves or through any package of the tree.
func (l *layout) startsPrograms(dir string) bool {
	reached, seen := []string{dir}, map[string]bool{dir: true}
	for i := 0; i < len(reached); i++ {
		for imported := range l.packages[reached[i]].imports {
			if slices.Contains(starters, imported) {
				return true
			}
			if next := l.folders[imported]; next != "" && !seen[next] {
				reached, seen[next] = append(reached, next), true
			}
		}
	}
	return false
}

func isStandard(imported string) bool {
	first, _, _ := strings.Cut(imported, "/")
	return !strings.Contains(first, ".")
}

// guessModulePath finds the path by which a tree from before modules imports itself.
func (l *layout) guessModulePath() string {
	votes := map[string]int{}
	for _, pkg := range l.packages {
		for imported := range pkg.imports {
			if isStandard(imported) {
				continue
			}
			for dir := range l.packages {
				if prefix, ok := strings.CutSuffix(imported, "/"+dir); ok {
					votes[prefix] += 2
				}
			}
			if l.rootName != "" && strings.Contains(path.Base(imported), l.rootName) {
				votes[imported] += 3
			}
		}
	}
	best := "patchlane.invalid/target"
	for _, candidate := range slices.Sorted(maps.Keys(votes)) {
		if votes[candidate] > votes[best] {
			best = candidate
		}
	}
	return best
}
