package vary

import (
	"go/ast"
	"go/types"
	"strings"
)

// suite is one package's test files, with their calls wrapped.
type suite struct {
	module *module
	dir    string
	files  []*file
	info   *types.Info
	// packages holds the package of each file.
	packages map[*file]*types.Package
	oneSided map[string]bool

	sites  []*site
	siteOf map[*ast.CallExpr]int
	// madeBy holds the call whose result a variable was last seen to be given.
	madeBy map[types.Object]*ast.CallExpr
}

func newSuite(m *module, dir string, oneSided map[string]bool) *suite {
	s := &suite{module: m, dir: dir, packages: map[*file]*types.Package{}, oneSided: oneSided}
	s.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{}, Implicits: map[ast.Node]types.Object{},
	}
	var inner, outer []*file
	for _, f := range m.files(dir) {
		if f.isTest() {
			s.files = append(s.files, f)
		}
		if f.isTest() && strings.HasSuffix(f.syntax.Name.Name, "_test") {
			outer = append(outer, f)
		} else {
			inner = append(inner, f)
		}
	}
	importPath := m.Packages[dir].Path
	m.checked[importPath] = s.check(importPath, inner)
	s.check(importPath+"_test", outer)
	return s
}

func (s *suite) check(importPath string, files []*file) *types.Package {
	checked := s.module.check(importPath, files, s.info)
	for _, f := range files {
		s.packages[f] = checked
	}
	return checked
}

func (s *suite) typeOf(expr ast.Expr) types.Type {
	if of := s.info.TypeOf(expr); of != nil {
		return of
	}
	return types.Typ[types.Invalid]
}

// packageOf returns the import path that an expression names, if it names one.
func (s *suite) packageOf(expr ast.Expr) string {
	name, _ := expr.(*ast.Ident)
	if imported, ok := s.info.Uses[name].(*types.PkgName); ok {
		return imported.Imported().Path()
	}
	return ""
}
