package program

import (
	"go/ast"
	"go/token"
	"regexp"
	"strings"
)

// Site is a statement of a block, an empty block, or the value of a package-level name.
type Site struct {
	ID   int
	File *File
	// Node is the statement or the value. It is nil for an empty block.
	Node ast.Node
	// Block is nil for a package-level value.
	Block *Block
	// Index is the statement's place in its block.
	Index int
	// Name is what a package-level value is given to.
	Name *ast.Ident
}

// Block is a list of statements: a function's body, a pair of braces or a case.
type Block struct {
	Func  *Func
	Stmts []ast.Stmt
	Sites []*Site
	// Parent is the statement that holds the block. It is nil for a function's body.
	Parent *Site
	// Open is just past the brace or colon.
	Open token.Pos
}

// Func is a declared function or a function literal.
type Func struct {
	// Name is that of the enclosing declaration.
	Name string
	Decl ast.Decl
	Type *ast.FuncType
	Body *ast.BlockStmt
	// Sites leaves out those of nested function literals.
	Sites []*Site

	outside token.Pos
}

func (p *Program) cut(file *File) {
	for _, decl := range file.Syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Body != nil {
				p.cutFunc(file, &Func{Name: decl.Name.Name, Decl: decl, Type: decl.Type, Body: decl.Body})
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.ValueSpec); ok && len(spec.Names) == len(spec.Values) {
					for i, value := range spec.Values {
						p.cutInside(p.add(&Site{File: file, Node: value, Name: spec.Names[i]}), decl)
					}
				}
			}
		}
	}
}

func (p *Program) add(site *Site) *Site {
	site.ID = len(p.Sites)
	p.Sites = append(p.Sites, site)
	site.File.Sites = append(site.File.Sites, site)
	if block := site.Block; block != nil {
		block.Sites = append(block.Sites, site)
		block.Func.Sites = append(block.Func.Sites, site)
	}
	return site
}

func (p *Program) cutFunc(file *File, fn *Func) {
	p.cutBlock(file, &Block{Func: fn, Stmts: fn.Body.List, Open: fn.Body.Lbrace + 1})
}

func (p *Program) cutBlock(file *File, block *Block) {
	if len(block.Stmts) == 0 {
		p.add(&Site{File: file, Block: block})
	}
	for i, stmt := range block.Stmts {
		p.cutInside(p.add(&Site{File: file, Node: stmt, Block: block, Index: i}), block.Func.Decl)
	}
}

func (p *Program) cutInside(site *Site, decl ast.Decl) {
	nested := func(stmts []ast.Stmt, open token.Pos) {
		p.cutBlock(site.File, &Block{Func: site.Block.Func, Stmts: stmts, Parent: site, Open: open + 1})
	}
	site.Walk(func(node, parent ast.Node) {
		switch node := node.(type) {
		case *ast.FuncLit:
			p.cutFunc(site.File, &Func{Name: site.Owner(), Decl: decl, Type: node.Type, Body: node.Body})
		case *ast.BlockStmt:
			if !holdsClauses(parent) {
				nested(node.List, node.Lbrace)
			}
		case *ast.CaseClause:
			nested(node.Body, node.Colon)
		case *ast.CommClause:
			nested(node.Body, node.Colon)
		}
	})
}

func holdsClauses(node ast.Node) bool {
	switch node.(type) {
	case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return true
	}
	return false
}

// Walk visits the site's own nodes, outermost first: not the statements of the blocks within it.
func (s *Site) Walk(visit func(node, parent ast.Node)) {
	if s.Node == nil {
		return
	}
	ast.PreorderStack(s.Node, nil, func(node ast.Node, stack []ast.Node) bool {
		var parent ast.Node
		if len(stack) > 0 {
			parent = stack[len(stack)-1]
		}
		switch parent := parent.(type) {
		case *ast.CaseClause:
			if node.Pos() > parent.Colon {
				return false
			}
		case *ast.CommClause:
			if node.Pos() > parent.Colon {
				return false
			}
		}
		visit(node, parent)
		switch node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.BlockStmt:
			return holdsClauses(parent)
		}
		return true
	})
}

// Owner names the function or the package-level value that the site belongs to.
func (s *Site) Owner() string {
	if s.Block == nil {
		return s.Name.Name
	}
	return s.Block.Func.Name
}

// Pos is where the site starts.
func (s *Site) Pos() token.Pos {
	if s.Node == nil {
		return s.Block.Open
	}
	return s.Node.Pos()
}

// Line is the line on which the site starts.
func (s *Site) Line() int { return s.File.Line(s.File.Offset(s.Pos())) }

// closingComments matches comment lines that end a block, and so describe what it has lost.
var closingComments = regexp.MustCompile(`^((?:\r?\n[ \t]*//[^\r\n]*)+)\r?\n\s*}`)

// Insertion returns the splice that puts statements before the block's statement at index, or at
// its end. Comments stay with the statements that they describe.
func (f *File) Insertion(block *Block, index int, stmts string) Splice {
	after := block.Open
	if index > 0 {
		after = block.Stmts[index-1].End()
	}
	at := f.Offset(after)
	rest, _, _ := strings.Cut(f.Source[at:], "\n")
	text := "\n" + stmts
	if trimmed := strings.TrimSpace(rest); trimmed == "" || strings.HasPrefix(trimmed, "//") {
		at += len(strings.TrimSuffix(rest, "\r"))
		if last := closingComments.FindStringSubmatch(f.Source[at:]); last != nil {
			at += len(last[1])
		}
	} else {
		text += "\n"
	}
	return Splice{File: f, From: at, To: at, Text: text, Statements: true}
}

// Declares reports whether a statement adds a name to its block.
func Declares(stmt ast.Node) bool {
	switch stmt := stmt.(type) {
	case *ast.AssignStmt:
		return stmt.Tok == token.DEFINE
	case *ast.DeclStmt, *ast.LabeledStmt:
		return true
	}
	return false
}
