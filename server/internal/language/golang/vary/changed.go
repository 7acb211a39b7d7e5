package vary

import (
	"go/ast"
	"go/constant"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
)

// unit is a function, or one specification of a variable or constant.
type unit struct {
	file  *file
	node  ast.Node
	names []*ast.Ident
	// isData marks a variable or constant, and embeds a variable that holds files.
	isData, embeds, changed bool
}

func unitsOf(f *file) (units []*unit) {
	for _, declaration := range f.syntax.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			units = append(units, &unit{file: f, node: declaration, names: []*ast.Ident{declaration.Name}})
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				if data, ok := spec.(*ast.ValueSpec); ok {
					units = append(units, &unit{file: f, node: data, names: data.Names, isData: true, embeds: embeds(declaration.Doc) || embeds(data.Doc)})
				}
			}
		}
	}
	return units
}

func embeds(doc *ast.CommentGroup) bool {
	return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:embed ") })
}

// changedUnits returns a package's units, with those marked that the patch touches or that use data that it touches.
func changedUnits(files []*file, touched map[string][]int) (units []*unit) {
	for _, f := range files {
		units = append(units, unitsOf(f)...)
	}
	data := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, u := range units {
			if u.changed || !u.touchedBy(touched) && !mentions(u.node, data) {
				continue
			}
			u.changed = true
			for _, name := range u.gives() {
				data[name], grew = true, true
			}
		}
	}
	return units
}

// gives returns the variables and constants that get their values here.
func (u *unit) gives() (names []string) {
	given := u.names
	if !u.isData {
		given = nil
	}
	for node := range ast.Preorder(u.node) {
		if assignment, ok := node.(*ast.AssignStmt); ok && u.names[0].Name == "init" && assignment.Tok == token.ASSIGN {
			for _, left := range assignment.Lhs {
				if element, ok := left.(*ast.IndexExpr); ok {
					left = element.X
				}
				if name, ok := left.(*ast.Ident); ok {
					given = append(given, name)
				}
			}
		}
	}
	for _, name := range given {
		if name.Name != "_" && name.Name != "err" {
			names = append(names, name.Name)
		}
	}
	return names
}

func (u *unit) touchedBy(touched map[string][]int) bool {
	first, last := u.file.line(u.node.Pos()), u.file.line(u.node.End())
	if slices.ContainsFunc(touched[u.file.path], func(line int) bool { return line >= first && line <= last }) {
		return true
	}
	dir := strings.TrimPrefix(path.Dir(u.file.path)+"/", "./")
	return u.embeds && slices.ContainsFunc(slices.Collect(maps.Keys(touched)), func(name string) bool {
		return path.Ext(name) != ".go" && strings.HasPrefix(name, dir)
	})
}

func mentions(node ast.Node, names map[string]bool) bool {
	return len(names) > 0 && slices.ContainsFunc(scan.Identifiers(node), func(name string) bool { return names[name] })
}

// literals lists the numbers and strings in a unit.
func literals(u *unit) (all []example.Literal) {
	add := func(at ast.Node, kind example.Kind, text string) {
		all = append(all, example.Literal{Value: example.Value{Kind: kind, Text: text}, Path: u.file.path, Line: u.file.line(at.Pos())})
	}
	for node := range ast.Preorder(u.node) {
		spelled, ok := node.(*ast.BasicLit)
		if !ok {
			continue
		}
		switch value := constant.MakeFromLiteral(spelled.Value, spelled.Kind, 0); {
		case value.Kind() == constant.Unknown:
		case spelled.Kind == token.STRING:
			add(spelled, example.String, constant.StringVal(value))
		case spelled.Kind == token.CHAR:
			code, _ := constant.Int64Val(value)
			add(spelled, example.String, string(rune(code)))
		case spelled.Kind == token.INT:
			add(spelled, example.Int, value.ExactString())
		case spelled.Kind == token.FLOAT:
			number, _ := constant.Float64Val(value)
			add(spelled, example.Float, strconv.FormatFloat(number, 'g', -1, 64))
		}
	}
	return all
}

// declarations lists the functions, and the fields of named structs as "Type.field", in some source.
func declarations(name string, source []byte) map[string]bool {
	all := map[string]bool{}
	f := parse(token.NewFileSet(), name, source)
	if f == nil {
		return all
	}
	for node := range ast.Preorder(f.syntax) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			all[node.Name.Name] = true
		case *ast.TypeSpec:
			if declared, ok := node.Type.(*ast.StructType); ok {
				for _, field := range declared.Fields.List {
					for _, fieldName := range field.Names {
						all[node.Name.Name+"."+fieldName.Name] = true
					}
				}
			}
		}
	}
	return all
}

// oneSided lists the functions and fields that only one side of the change declares.
func oneSided(subject example.Subject) map[string]bool {
	here, there := map[string]bool{}, map[string]bool{}
	for name := range subject.Changed {
		own, _ := subject.Files.File(name)
		other, _ := subject.Other.File(name)
		maps.Copy(here, declarations(name, own.Data))
		maps.Copy(there, declarations(name, other.Data))
	}
	only := maps.Clone(here)
	maps.Copy(only, there)
	maps.DeleteFunc(only, func(name string, _ bool) bool { return here[name] && there[name] })
	return only
}
