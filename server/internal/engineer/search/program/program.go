// Package program holds a Go module as syntax and types, cut into the sites that a repair can
// touch. It only reads source and export data: it runs nothing.
package program

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
)

// Listing is what `go list` says of one of the module's packages.
type Listing struct {
	ImportPath string
	// Dir is relative to the tree's root, which is ".".
	Dir                       string
	GoFiles, CgoFiles         []string
	TestGoFiles, XTestGoFiles []string
	Imports                   []string
	TestImports, XTestImports []string
}

// Program is the module's source, without its tests. It is not safe for concurrent use.
type Program struct {
	Fset     *token.FileSet
	Packages []*Package
	// Sites is indexed by Site.ID.
	Sites []*Site
	// Info is empty until TypeCheck.
	Info *types.Info

	byPath map[string]*Package
	// offered holds imports that files do not have, but that an edit may bring in.
	offered map[*types.PkgName]bool
}

// Package is one package of the module.
type Package struct {
	Listing
	Files []*File
	Types *types.Package
}

// File is one source file.
type File struct {
	Path    string
	Source  string
	Syntax  *ast.File
	Package *Package
	// Sites is empty for a file that must not change.
	Sites []*Site

	lines *token.File
}

// Parse reads the listed packages. Only files that editable accepts get sites; generated files and
// those that use cgo never do.
func Parse(listings []Listing, read func(path string) []byte, editable func(path string) bool) *Program {
	p := &Program{Fset: token.NewFileSet(), byPath: map[string]*Package{}}
	for _, listing := range listings {
		pkg := &Package{Listing: listing}
		for _, name := range slices.Concat(listing.GoFiles, listing.CgoFiles) {
			filePath := path.Join(listing.Dir, name)
			source := read(filePath)
			syntax, err := parser.ParseFile(p.Fset, filePath, source, parser.ParseComments)
			if err != nil {
				continue // Its package cannot be one that the reproducer builds.
			}
			file := &File{Path: filePath, Source: string(source), Syntax: syntax, Package: pkg, lines: p.Fset.File(syntax.FileStart)}
			pkg.Files = append(pkg.Files, file)
			if editable(filePath) && !ast.IsGenerated(syntax) && !slices.Contains(listing.CgoFiles, name) {
				p.cut(file)
			}
		}
		p.Packages = append(p.Packages, pkg)
		p.byPath[pkg.ImportPath] = pkg
	}
	return p
}

// Package returns the module's package with that import path, or nil.
func (p *Program) Package(importPath string) *Package { return p.byPath[importPath] }

// Reach returns the module's packages that are linked into pkg's tests.
func (p *Program) Reach(pkg *Package) map[*Package]bool {
	reached := map[*Package]bool{}
	var visit func(paths []string)
	visit = func(paths []string) {
		for _, importPath := range paths {
			if next := p.byPath[importPath]; next != nil && !reached[next] {
				reached[next] = true
				visit(next.Imports)
			}
		}
	}
	visit(slices.Concat([]string{pkg.ImportPath}, pkg.TestImports, pkg.XTestImports))
	return reached
}

// HasTests reports whether the package has a test file.
func (l Listing) HasTests() bool { return len(l.TestGoFiles)+len(l.XTestGoFiles) > 0 }

// Offset turns a position in the file into an index of Source.
func (f *File) Offset(pos token.Pos) int { return f.lines.Offset(pos) }

// Line returns the line of an offset, whatever //line directives say.
func (f *File) Line(offset int) int { return f.lines.PositionFor(f.lines.Pos(offset), false).Line }

// Span returns the offsets of a node.
func (f *File) Span(node ast.Node) (from, to int) { return f.Offset(node.Pos()), f.Offset(node.End()) }

// Text returns a node's source.
func (f *File) Text(node ast.Node) string {
	from, to := f.Span(node)
	return f.Source[from:to]
}
