package declare

import (
	"cmp"
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// declaration is a function, type, variable, constant, method or field.
type declaration struct {
	names []string
	// owner is the type that has a method or a field.
	owner   string
	isField bool
	text    string
	node    ast.Node
	// file is where the fix has it.
	path string
	file *ast.File
}

func (d *declaration) answers(complaint string) bool {
	missing, isMember := missingName.FindStringSubmatch(complaint), !strings.HasPrefix(complaint, "undefined: ")
	return missing != nil && slices.Contains(d.names, missing[1]) && isMember == (d.owner != "")
}

// isMethodOf gives a new type all of its methods, since an interface may need any of them.
func (d *declaration) isMethodOf(other *declaration) bool {
	return other.owner == "" && path.Dir(other.path) == path.Dir(d.path) && slices.Contains(other.names, d.owner)
}

// newDeclarations lists what the fix's source declares and the parent's does not.
func newDeclarations(change Change) (found []*declaration) {
	known := map[string]bool{}
	key := func(d *declaration, name string) string { return path.Dir(d.path) + " " + d.owner + " " + name }
	for _, d := range declarationsBeside(change.Parent, change.Sources, nil) {
		for _, name := range d.names {
			known[key(d, name)] = true
		}
	}
	isNew := func(d *declaration, name string) bool { return !known[key(d, name)] && name != "_" && name != "init" }
	for _, d := range declarationsBeside(change.Fixed, change.Sources, isNew) {
		d.names = slices.DeleteFunc(d.names, func(name string) bool { return !isNew(d, name) })
		// A new type comes with its fields.
		inNewType := d.isField && isNew(&declaration{path: d.path}, d.owner)
		if len(d.names) > 0 && !inNewType {
			found = append(found, d)
		}
	}
	return found
}

// declarationsBeside reads the packages that hold the named files. In a group of constants, a name for
// which keeps is false is blanked, so that the others keep their values.
func declarationsBeside(files *tree.Tree, names []string, keeps func(*declaration, string) bool) (found []*declaration) {
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, path.Dir(name))
	}
	positions := token.NewFileSet()
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		for _, file := range parseFolder(positions, files, dir, false) {
			r := reader{file: file, in: positions.File(file.Package), keeps: keeps}
			source, _ := files.File(r.in.Name())
			r.source = source.Data
			for _, declared := range file.Decls {
				found = append(found, r.read(declared)...)
			}
		}
	}
	return found
}

type reader struct {
	file   *ast.File
	in     *token.File
	source []byte
	keeps  func(*declaration, string) bool
}

func (r reader) text(from, to token.Pos) string {
	return string(r.source[r.in.Offset(from):r.in.Offset(to)])
}

func (r reader) declaration(node ast.Node, keyword string, names ...*ast.Ident) *declaration {
	d := &declaration{node: node, text: keyword + r.text(node.Pos(), node.End()), path: r.in.Name(), file: r.file}
	for _, name := range names {
		d.names = append(d.names, name.Name)
	}
	return d
}

func (r reader) read(declared ast.Decl) (found []*declaration) {
	if function, ok := declared.(*ast.FuncDecl); ok {
		d := r.declaration(function, "", function.Name)
		if function.Recv != nil && len(function.Recv.List) > 0 {
			d.owner = typeName(function.Recv.List[0].Type)
		}
		return []*declaration{d}
	}
	group, ok := declared.(*ast.GenDecl)
	if !ok {
		return nil
	}
	if group.Tok == token.CONST {
		return []*declaration{r.constants(group)}
	}
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			found = append(found, r.declaration(spec, directives(group.Doc)+directives(spec.Doc)+"var ", spec.Names...))
		case *ast.TypeSpec:
			found = append(append(found, r.declaration(spec, "type ", spec.Name)), r.fields(spec)...)
		}
	}
	return found
}

func (r reader) constants(group *ast.GenDecl) *declaration {
	d := r.declaration(group, "")
	var text strings.Builder
	from := group.Pos()
	for _, spec := range group.Specs {
		for _, name := range spec.(*ast.ValueSpec).Names {
			d.names = append(d.names, name.Name)
			if r.keeps != nil && !r.keeps(d, name.Name) {
				text.WriteString(r.text(from, name.Pos()) + "_")
				from = name.End()
			}
		}
	}
	d.text = text.String() + r.text(from, group.End())
	return d
}

func (r reader) fields(spec *ast.TypeSpec) (found []*declaration) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return nil
	}
	for _, field := range structure.Fields.List {
		for _, name := range field.Names {
			d := r.declaration(field.Type, name.Name+" ", name)
			d.owner, d.isField = spec.Name.Name, true
			found = append(found, d)
		}
	}
	return found
}

func directives(doc *ast.CommentGroup) (lines string) {
	if doc == nil {
		return ""
	}
	for _, comment := range doc.List {
		if strings.HasPrefix(comment.Text, "//go:") {
			lines += comment.Text + "\n"
		}
	}
	return lines
}

// typeName returns T of a receiver such as *T[K].
func typeName(receiver ast.Expr) string { return cmp.Or(scan.Identifiers(receiver)...) }
