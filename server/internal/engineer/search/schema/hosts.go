package schema

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// weaver gives each splice the smallest host that can switch between it and the original: a gap
// between statements, an expression or a statement. An edit that changes which names are declared
// has no such host, and gets a copy of its whole function.
type weaver struct {
	program *program.Program
	hosts   map[hostKey]*host
	ordered []*host
	pieces  map[*program.File][]piece
	imports map[*program.File][]string
	probes  map[*program.File][]program.Splice
}

type hostKey struct {
	file *program.File
	node ast.Node
}

type host struct {
	hostKey
	// results spells an expression's types. It is empty for a statement.
	results []string
	usable  bool
	choices []choice
}

type choice struct {
	edit    int
	splices []program.Splice
}

func (w *weaver) place(index int, edit *program.Edit) {
	file, splices := edit.Site.File, edit.Splices
	if uses, isConstant := w.program.ConstantUses(edit); isConstant {
		splices = nil
		for _, use := range uses {
			splices = append(splices, use.Splices...)
		}
	} else {
		for _, importPath := range edit.Imports {
			if !slices.Contains(w.imports[file], importPath) {
				w.imports[file] = append(w.imports[file], importPath)
			}
		}
	}
	var hosts []*host
	for _, splice := range splices {
		if splice.Statements {
			continue
		}
		switch h := w.hostOf(splice); {
		case h == nil && edit.Site.Block != nil:
			w.clone(index, edit)
			return
		case h != nil && !slices.Contains(hosts, h):
			hosts = append(hosts, h)
		}
	}
	for _, h := range hosts {
		h.choices = append(h.choices, choice{index, splices})
	}
	for _, splice := range splices {
		if splice.Statements {
			w.add(file, piece{splice.From, layerInsert, 0, fmt.Sprintf("\nif *_plMutant == %d {%s\n};", index+1, splice.Text), index})
		}
	}
}

func (w *weaver) add(file *program.File, p piece) { w.pieces[file] = append(w.pieces[file], p) }

// withProbes adds the file's probes between two offsets. Spliced drops those in replaced text.
func (w *weaver) withProbes(file *program.File, from, to int, splices []program.Splice) []program.Splice {
	if w.probes[file] == nil {
		w.probes[file] = probes(file)
	}
	splices = slices.Clone(splices)
	for _, probe := range w.probes[file] {
		if from < probe.From && probe.From < to {
			splices = append(splices, probe)
		}
	}
	return splices
}

func (w *weaver) clone(index int, edit *program.Edit) {
	file, fn := edit.Site.File, edit.Site.Block.Func
	from, to := file.Span(fn.Body)
	call := file.Closure(fn, w.withProbes(file, from, to, edit.Splices)) + "()"
	if fn.Type.Results.NumFields() > 0 {
		call = "return " + call
	} else {
		call += "; return"
	}
	w.add(file, piece{from + 1, layerClone, 0, fmt.Sprintf("\nif *_plMutant == %d { %s };", index+1, call), index})
}

func (w *weaver) hostOf(splice program.Splice) *host {
	file := splice.File
	holds := func(node ast.Node) bool {
		if node == nil {
			return false
		}
		from, to := file.Span(node)
		return from <= splice.From && splice.To <= to
	}
	var site *program.Site
	for _, candidate := range file.Sites { // Inner sites come later.
		if holds(candidate.Node) {
			site = candidate
		}
	}
	if site == nil {
		return nil
	}
	if _, isConstant := w.program.Info.Defs[site.Name].(*types.Const); isConstant {
		return nil
	}
	var nodes []ast.Node
	site.Walk(func(node, parent ast.Node) {
		if holds(node) && (site.Block == nil && parent == nil || isValueOf(node, parent)) {
			nodes = append(nodes, node)
		}
	})
	if site.Block != nil {
		nodes = append(nodes, site.Node)
	}
	for _, node := range nodes {
		if h := w.host(file, node); h.usable {
			return h
		}
	}
	return nil
}

// isValueOf reports whether node is a value that a statement tests or gives a new name to.
func isValueOf(node, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.IfStmt:
		return node == parent.Cond
	case *ast.ForStmt:
		return node == parent.Cond
	case *ast.SwitchStmt:
		return node == parent.Tag
	case *ast.RangeStmt:
		return node == parent.X
	case *ast.CaseClause:
		binary, ok := node.(*ast.BinaryExpr)
		return ok && binary.Op.Precedence() <= token.EQL.Precedence()
	case *ast.AssignStmt:
		return parent.Tok == token.DEFINE && node.Pos() > parent.TokPos
	}
	return false
}

func (w *weaver) host(file *program.File, node ast.Node) *host {
	key := hostKey{file, node}
	if h := w.hosts[key]; h != nil {
		return h
	}
	h := &host{hostKey: key}
	w.hosts[key], w.ordered = h, append(w.ordered, h)
	if expr, ok := node.(ast.Expr); ok {
		h.results = w.spellResults(file, expr)
		h.usable = h.results != nil
		return h
	}
	h.usable = !program.Declares(node)
	for inner := range ast.Preorder(node) {
		if _, labelled := inner.(*ast.LabeledStmt); labelled {
			h.usable = false
		}
	}
	return h
}

// spellResults returns nil for an expression that cannot move into a function literal.
func (w *weaver) spellResults(file *program.File, expr ast.Expr) []string {
	typ, text := w.program.Info.TypeOf(expr), file.Text(expr)
	if typ == nil || strings.Contains(text, "recover()") || strings.HasSuffix(text, ".(type)") || strings.HasPrefix(text, "<-") {
		return nil
	}
	parts := []types.Type{typ}
	if tuple, ok := typ.(*types.Tuple); ok {
		parts = nil
		for part := range tuple.Variables() {
			parts = append(parts, part.Type())
		}
	}
	var results []string
	for _, part := range parts {
		spelled, ok := w.program.Spell(file, expr.Pos(), types.Default(part))
		if !ok {
			return nil
		}
		results = append(results, spelled)
	}
	return results
}

func (h *host) render(w *weaver) {
	if len(h.choices) == 0 {
		return
	}
	from, to := h.file.Span(h.node)
	start, each, otherwise, end := "", "\nif *_plMutant == %d { %s } else ", "{", "}"
	if h.results != nil {
		var names, results []string
		for i, result := range h.results {
			names = append(names, fmt.Sprintf("_pl%d", i))
			results = append(results, names[i]+" "+result)
		}
		assign := strings.Join(names, ", ") + " = "
		start = "func() (" + strings.Join(results, ", ") + ") { switch *_plMutant {"
		each, otherwise, end = "\ncase %d: "+assign+"%s;", "\ndefault: "+assign, "}; return }()"
		if slices.Equal(h.results, []string{"bool"}) {
			each = "\ncase %d: " + assign + "bool(%s);" // A new clause may be of a named type.
		}
	}
	w.add(h.file, piece{from, layerOpen, -to, start, noEdit})
	for _, c := range h.choices {
		inside := slices.DeleteFunc(slices.Clone(c.splices), func(s program.Splice) bool { return s.Statements })
		text := h.file.Spliced(from, to, w.withProbes(h.file, from, to, inside))
		w.add(h.file, piece{from, layerOpen, -to, fmt.Sprintf(each, c.edit+1, text), c.edit})
	}
	w.add(h.file, piece{from, layerOpen, -to, otherwise, noEdit})
	w.add(h.file, piece{to, layerClose, -from, end, noEdit})
}
