package program

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
)

// helpers are standard packages that an edit may import. Every snapshot has them compiled.
var helpers = []string{"math", "path", "path/filepath", "strings"}

// Foreign lists the packages outside the module whose export data TypeCheck needs for these.
func (p *Program) Foreign(packages map[*Package]bool) []string {
	paths := slices.Clone(helpers)
	for pkg := range packages {
		for _, importPath := range pkg.Imports {
			if p.byPath[importPath] == nil && importPath != "C" && importPath != "unsafe" {
				paths = append(paths, importPath)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// TypeCheck fills in Info and the packages' Types. exports holds each foreign package's
// export data. It fails if that is in a format that this build cannot read.
func (p *Program) TypeCheck(packages map[*Package]bool, exports map[string][]byte) error {
	p.Info = &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
		Scopes:     map[ast.Node]*types.Scope{},
	}
	p.offered = map[*types.PkgName]bool{}
	loader := &loader{program: p, foreign: map[string]*types.Package{"unsafe": types.Unsafe}}
	for _, importPath := range slices.Sorted(maps.Keys(exports)) {
		reader, err := gcexportdata.NewReader(bytes.NewReader(exports[importPath])) //nolint:staticcheck // Toolchains before Go 1.28 give archives.
		if err == nil {
			_, err = gcexportdata.Read(reader, p.Fset, loader.foreign, importPath)
		}
		if err != nil {
			return fmt.Errorf("the types of %s: %w", importPath, err)
		}
	}
	for _, pkg := range p.Packages {
		if packages[pkg] {
			loader.check(pkg)
			p.offerImports(pkg, loader)
		}
	}
	return nil
}

type loader struct {
	program *Program
	foreign map[string]*types.Package
}

func (l *loader) Import(importPath string) (*types.Package, error) {
	if pkg := l.program.byPath[importPath]; pkg != nil {
		l.check(pkg)
		return pkg.Types, nil
	}
	if pkg := l.foreign[importPath]; pkg != nil {
		return pkg, nil
	}
	return nil, fmt.Errorf("no export data for %s", importPath)
}

func (l *loader) check(pkg *Package) {
	if pkg.Types != nil {
		return
	}
	var files []*ast.File
	for _, file := range pkg.Files {
		files = append(files, file.Syntax)
	}
	// The compiler has accepted this code, so an error here (cgo, newer syntax) only means that
	// some expressions have no type, and get no edits.
	config := &types.Config{Importer: l, FakeImportC: true, Error: func(error) {}}
	pkg.Types = types.NewPackage(pkg.ImportPath, "")
	_ = types.NewChecker(config, l.program.Fset, pkg.Types, l.program.Info).Files(files)
}

// offerImports lets edits in any file name the helpers and whatever the package imports elsewhere.
func (p *Program) offerImports(pkg *Package, loader *loader) {
	for _, importPath := range slices.Concat(pkg.Imports, helpers) {
		imported, err := loader.Import(importPath)
		if err != nil || pkg.Types.Scope().Lookup(imported.Name()) != nil {
			continue
		}
		for _, file := range pkg.Files {
			name := types.NewPkgName(token.NoPos, pkg.Types, imported.Name(), imported)
			if scope := p.Info.Scopes[file.Syntax]; scope != nil && scope.Insert(name) == nil {
				p.offered[name] = true
			}
		}
	}
}

// Check reports whether the edit's function or value still type-checks, and fills in its Imports.
func (p *Program) Check(edit *Edit) bool {
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	if !p.typeChecks(edit, info) {
		return false
	}
	for _, object := range info.Uses {
		if name, ok := object.(*types.PkgName); ok && p.offered[name] && !slices.Contains(edit.Imports, name.Imported().Path()) {
			edit.Imports = append(edit.Imports, name.Imported().Path())
		}
	}
	slices.Sort(edit.Imports)
	// A new value may overflow, or divide by zero, where it is used. The compiler sees to the rest.
	const mostChecked = 20
	uses, _ := p.ConstantUses(edit)
	return !slices.ContainsFunc(uses[:min(len(uses), mostChecked)], func(use *Edit) bool { return !p.typeChecks(use, nil) })
}

func (p *Program) typeChecks(edit *Edit, info *types.Info) bool {
	site := edit.Site
	at := site.Pos()
	if site.Block != nil {
		at = p.outside(site)
	}
	expr, err := parser.ParseExprFrom(p.Fset, "", edit.Unit(), parser.SkipObjectResolution)
	return err == nil && types.CheckExpr(p.Fset, site.File.Package.Types, at, expr, info) == nil
}

// ConstantUses turns an edit of a constant into edits of its uses, since a constant cannot be
// switched while a program runs. Adding to zero times the old one keeps its type.
func (p *Program) ConstantUses(edit *Edit) (uses []*Edit, isConstant bool) {
	site := edit.Site
	constant, isConstant := p.Info.Defs[site.Name].(*types.Const)
	if !isConstant {
		return nil, false
	}
	value, err := types.Eval(p.Fset, site.File.Package.Types, site.Pos(), edit.Unit())
	if err != nil || value.Value == nil {
		return nil, true
	}
	for _, user := range p.Sites {
		use := &Edit{Site: user}
		user.Walk(func(node, parent ast.Node) {
			if name, ok := node.(*ast.Ident); ok && p.Info.Uses[name] == constant {
				if selector, qualified := parent.(*ast.SelectorExpr); qualified && selector.Sel == name {
					node = selector
				}
				use.Splices = append(use.Splices, user.File.Replace(node, fmt.Sprintf("(%s*0 + %s)", user.File.Text(node), value.Value)))
			}
		})
		// Another constant keeps its value in a trial, so there is nothing to switch or check.
		if _, derived := p.Info.Defs[user.Name].(*types.Const); use.Splices != nil && !derived {
			uses = append(uses, use)
		}
	}
	return uses, true
}

// outside returns a position that sees what the start of the site's function does. At the real
// one, a function literal would also see the names that the body goes on to declare.
func (p *Program) outside(site *Site) token.Pos {
	fn, top := site.Block.Func, site.File.Package.Types.Scope()
	if fn.outside.IsValid() {
		return fn.outside
	}
	fn.outside = token.Pos(p.Fset.AddFile("", -1, 1).Base())
	copied, start := types.NewScope(top, fn.outside, fn.outside+1, ""), fn.Body.Lbrace+1
	for scope := p.Info.Scopes[fn.Type]; scope != nil && scope != top; scope = scope.Parent() {
		for _, name := range scope.Names() {
			if owner, object := scope.LookupParent(name, start); owner == scope {
				copied.Insert(object)
			}
		}
	}
	return fn.outside
}

// Spell writes a type as code at pos would, if it can be written there with the file's own imports.
func (p *Program) Spell(file *File, pos token.Pos, typ types.Type) (string, bool) {
	ok := true
	text := types.TypeString(typ, func(other *types.Package) string {
		if other == file.Package.Types {
			return ""
		}
		for _, spec := range file.Syntax.Imports {
			if name := p.Info.PkgNameOf(spec); name != nil && name.Imported() == other {
				return name.Name()
			}
		}
		ok = false
		return other.Name()
	})
	if !ok || strings.Contains(text, "invalid type") {
		return "", false
	}
	meant, err := types.Eval(p.Fset, file.Package.Types, pos, text)
	return text, err == nil && meant.IsType() && types.Identical(meant.Type, typ)
}
