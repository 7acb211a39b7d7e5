package scan

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
)

// Declared returns the package-level names that a declaration adds, which for a method is none.
func Declared(declaration ast.Decl) (names []*ast.Ident) {
	switch decl := declaration.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil {
			names = append(names, decl.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			}
		}
	}
	return names
}

// Identifiers returns every name in some code but the blank one, in order.
func Identifiers(code ast.Node) (names []string) {
	for node := range ast.Preorder(code) {
		if name, ok := node.(*ast.Ident); ok && name.Name != "_" {
			names = append(names, name.Name)
		}
	}
	return names
}

// Qualifiers returns the names that come before a dot in some code, among them those of the packages that it uses.
func Qualifiers(code ...ast.Node) map[string]bool {
	names := map[string]bool{}
	for _, root := range code {
		for node := range ast.Preorder(root) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if name, ok := selector.X.(*ast.Ident); ok && name.Obj == nil {
					names[name.Name] = true
				}
			}
		}
	}
	return names
}

var majorVersion = regexp.MustCompile(`^v\d+$`)

// ImportName picks, of a file's qualifiers, the one that fits an import's path best: "money" for
// "go-money", "yaml" for "yaml.v3", "chi" for "chi/v5".
func ImportName(spec *ast.ImportSpec, qualifiers map[string]bool) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	for _, element := range slices.Backward(strings.Split(strings.Trim(spec.Path.Value, "\"`"), "/")) {
		best := ""
		for name := range qualifiers {
			fits := name == element || !majorVersion.MatchString(element) && strings.Contains(strings.ReplaceAll(element, "-", ""), name)
			if fits && len(name) > len(best) {
				best = name
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}
