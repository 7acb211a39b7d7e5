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
)

// unit is a function, or one specification of a variable or constant.
type unit struct {
	file  *file
	node  ast.Node
	names []*ast.Ident
	// embeds is set for a variable that holds files.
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
	if len(names) == 0 {
		return false
	}
	for inner := range ast.Preorder(node) {
		if name, ok := inner.(*ast.Ident); ok && names[name.Name] {
			return true
		}
	}
	return false
}

// mostBlocks is how many the probe has room for.
const mostBlocks = 1 << 16

// marker makes product code report the blocks that it runs.
type marker struct{ blocks []example.Block }

func (m *marker) mark(u *unit) {
	ast.Inspect(u.node, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt:
			m.statements(u, node.Lbrace+1, node.List)
		case *ast.CaseClause:
			m.statements(u, node.Colon+1, node.Body)
		case *ast.CommClause:
			m.statements(u, node.Colon+1, node.Body)
		case *ast.IfStmt:
			m.operands(u, node.Cond)
		case *ast.ForStmt:
			m.operands(u, node.Cond)
		}
		return len(m.blocks) < mostBlocks
	})
}

// statements starts a block at the start of a list, and after each statement that may leave it.
func (m *marker) statements(u *unit, start token.Pos, list []ast.Stmt) {
	if len(list) == 0 {
		return
	}
	switch list[0].(type) {
	case *ast.CaseClause, *ast.CommClause:
		return
	}
	var lines []int
	for i, statement := range list {
		body := firstBody(statement)
		for line := u.file.line(statement.Pos()); line <= u.file.line(min(statement.End(), body)); line++ {
			lines = append(lines, line)
		}
		if body < statement.End() || i == len(list)-1 {
			m.add(u, start, lines, ";")
			if lines = nil; i < len(list)-1 {
				start = list[i+1].Pos()
			}
		}
	}
}

// firstBody is where the first block inside a statement opens, or else where the statement ends.
func firstBody(statement ast.Stmt) token.Pos {
	for node := range ast.Preorder(statement) {
		if block, ok := node.(*ast.BlockStmt); ok {
			return block.Lbrace
		}
	}
	return statement.End()
}

// operands marks each part of a condition that an earlier part may spare.
func (m *marker) operands(u *unit, condition ast.Expr) {
	if both, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && u.changed && (both.Op == token.LAND || both.Op == token.LOR) {
		m.operands(u, both.X)
		// A comparison is untyped, so it goes with any kind of boolean.
		m.add(u, both.Y.Pos(), nil, " == true && ")
		m.operands(u, both.Y)
	}
}

func (m *marker) add(u *unit, at token.Pos, lines []int, after string) {
	if len(m.blocks) < mostBlocks {
		u.file.insert(at, "_plx.Hit("+strconv.Itoa(len(m.blocks))+")"+after)
		m.blocks = append(m.blocks, example.Block{Path: u.file.path, Lines: lines, Changed: u.changed})
	}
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
