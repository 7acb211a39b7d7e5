package vary

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// file is a parsed source file, and the text to be put into it.
type file struct {
	path       string
	source     string
	syntax     *ast.File
	lines      *token.File
	insertions []insertion
}

type insertion struct {
	offset int
	text   string
}

// parse returns nil for a file that is not Go.
func parse(positions *token.FileSet, name string, source []byte) *file {
	syntax, err := parser.ParseFile(positions, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	return &file{path: name, source: string(source), syntax: syntax, lines: positions.File(syntax.FileStart)}
}

func (f *file) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// line is the line of a position, whatever //line directives say.
func (f *file) line(pos token.Pos) int { return f.lines.PositionFor(pos, false).Line }

func (f *file) text(node ast.Node) string {
	return f.source[f.lines.Offset(node.Pos()):f.lines.Offset(node.End())]
}

// insert adds text with no line break, so that a crash still names the right line. Texts at one
// position keep their order.
func (f *file) insert(pos token.Pos, text string) {
	f.insertions = append(f.insertions, insertion{f.lines.Offset(pos), text})
}

// instrumented returns the source with its insertions, and with the probe imported.
func (f *file) instrumented(probePath string) string {
	all := append([]insertion{{f.lines.Offset(f.syntax.Name.End()), `; import _plx "` + probePath + `"`}}, f.insertions...)
	slices.SortStableFunc(all, func(a, b insertion) int { return a.offset - b.offset })
	var out strings.Builder
	from := 0
	for _, next := range all {
		out.WriteString(f.source[from:next.offset] + next.text)
		from = next.offset
	}
	return out.String() + f.source[from:] + "\nvar _ = _plx.Hit\n"
}

// module reads one module's packages as they are needed. It has no types from outside the module,
// which saves a run of the go command: what matters is which names are the module's own.
type module struct {
	Module
	positions *token.FileSet
	parsed    map[string][]*file
	checked   map[string]*types.Package
}

func newModule(described Module) *module {
	return &module{Module: described, positions: token.NewFileSet(), parsed: map[string][]*file{}, checked: map[string]*types.Package{}}
}

func (m *module) files(dir string) []*file {
	if _, done := m.parsed[dir]; !done {
		m.parsed[dir] = nil
		for _, name := range m.Sources(dir) {
			if parsed := parse(m.positions, name, m.Read(name)); parsed != nil {
				m.parsed[dir] = append(m.parsed[dir], parsed)
			}
		}
	}
	return m.parsed[dir]
}

func (m *module) productFiles(dir string) []*file {
	return slices.DeleteFunc(slices.Clone(m.files(dir)), (*file).isTest)
}

// testingStub lets a test's own *testing.T be told from other values.
const testingStub = "package testing; type T struct{}; type B struct{}; type F struct{}; type TB interface{}"

// Import implements types.Importer.
func (m *module) Import(importPath string) (*types.Package, error) {
	if _, seen := m.checked[importPath]; !seen {
		m.checked[importPath] = nil // This ends an import cycle.
		if files := m.importable(importPath); len(files) > 0 {
			m.checked[importPath] = m.check(importPath, files, nil)
		}
	}
	if m.checked[importPath] == nil {
		return nil, errors.New("not one of the module's packages")
	}
	return m.checked[importPath], nil
}

func (m *module) importable(importPath string) []*file {
	if importPath == "testing" {
		return []*file{parse(m.positions, "testing.go", []byte(testingStub))}
	}
	for dir, pkg := range m.Packages {
		if pkg.Path == importPath {
			return m.productFiles(dir)
		}
	}
	return nil
}

// check reads function bodies only if there is an info to fill in.
func (m *module) check(importPath string, files []*file, info *types.Info) *types.Package {
	var syntax []*ast.File
	for _, f := range files {
		if info != nil && !f.isTest() {
			syntax = append(syntax, withoutBodies(f.syntax))
		} else {
			syntax = append(syntax, f.syntax)
		}
	}
	config := &types.Config{Importer: m, FakeImportC: true, IgnoreFuncBodies: info == nil, Error: func(error) {}}
	checked, _ := config.Check(importPath, m.positions, syntax, info)
	return checked
}

func withoutBodies(syntax *ast.File) *ast.File {
	bare := *syntax
	bare.Decls = slices.Clone(syntax.Decls)
	for i, declaration := range bare.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			bare.Decls[i] = &ast.FuncDecl{Recv: function.Recv, Name: function.Name, Type: function.Type}
		}
	}
	return &bare
}

// declaredInTests reports whether an object comes from a test file.
func (m *module) declaredInTests(object types.Object) bool {
	declared := m.positions.File(object.Pos())
	return declared != nil && strings.HasSuffix(declared.Name(), "_test.go")
}
