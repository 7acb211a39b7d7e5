package declare

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A test may use a type that the fix has given another shape, say to decode an answer into it. The parent's
// source then keeps the old shape under another name, which frees the name for the new one.

// withoutReshapedTypes renames, in the parent's source, the types that the tests name and the fix reshapes.
func withoutReshapedTypes(change Change) map[string]tree.File {
	named := map[string]bool{}
	for _, name := range change.Tests {
		for _, file := range parseFolder(token.NewFileSet(), change.Parent, path.Dir(name), true) {
			for _, identifier := range scan.Identifiers(file) {
				named[identifier] = true
			}
		}
	}
	before, after := shapes(change.Parent, change.Sources), shapes(change.Fixed, change.Sources)
	files := map[string]tree.File{}
	for importPath, dir := range change.Folders {
		var reshaped []string
		for name, shape := range before[dir] {
			if now := after[dir][name]; named[name] && now != nil && !keepsShape(shape, now) {
				reshaped = append(reshaped, name)
			}
		}
		if len(reshaped) > 0 {
			maps.Copy(files, renamed(change, importPath, reshaped))
		}
	}
	return files
}

// shapes gives what each type is declared as, by folder and name.
func shapes(files *tree.Tree, beside []string) map[string]map[string]ast.Expr {
	found := map[string]map[string]ast.Expr{}
	for _, d := range declarationsBeside(files, beside, nil) {
		if spec, ok := d.node.(*ast.TypeSpec); ok {
			dir := path.Dir(d.path)
			if found[dir] == nil {
				found[dir] = map[string]ast.Expr{}
			}
			found[dir][spec.Name.Name] = spec.Type
		}
	}
	return found
}

// keepsShape allows a struct to gain and lose fields, and an interface methods.
func keepsShape(before, after ast.Expr) bool {
	switch before := before.(type) {
	case *ast.InterfaceType:
		_, still := after.(*ast.InterfaceType)
		return still
	case *ast.StructType:
		now, still := after.(*ast.StructType)
		if !still {
			return false
		}
		old := fieldTypes(before)
		for name, spelled := range fieldTypes(now) {
			if old[name] != "" && old[name] != spelled {
				return false
			}
		}
		return true
	}
	return types.ExprString(before) == types.ExprString(after)
}

func fieldTypes(structure *ast.StructType) map[string]string {
	spelled := map[string]string{}
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			spelled[name.Name] = types.ExprString(field.Type)
		}
	}
	return spelled
}

// renamed returns those of a package's source files that name one of its types, with a suffix on each such name.
func renamed(change Change, importPath string, names []string) map[string]tree.File {
	c := newChecker(change, change.Parent)
	parsed := parseFolder(c.positions, change.Parent, change.Folders[importPath], false)
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	pkg, _ := (&types.Config{Importer: c, FakeImportC: true, Error: func(error) {}}).Check(importPath, c.positions, parsed, info)
	ends := map[string][]int{}
	for _, objects := range []map[*ast.Ident]types.Object{info.Defs, info.Uses} {
		for ident, object := range objects {
			if object != nil && slices.Contains(names, ident.Name) && object == pkg.Scope().Lookup(ident.Name) {
				end := c.positions.PositionFor(ident.End(), false)
				ends[end.Filename] = append(ends[end.Filename], end.Offset)
			}
		}
	}
	files := map[string]tree.File{}
	for name, offsets := range ends {
		file, _ := change.Parent.File(name)
		for _, at := range slices.Backward(slices.Sorted(slices.Values(offsets))) {
			file.Data = slices.Concat(file.Data[:at], []byte("AsItWas"), file.Data[at:])
		}
		files[name] = file
	}
	return files
}
