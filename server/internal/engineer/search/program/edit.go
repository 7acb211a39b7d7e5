package program

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// Splice replaces a range of a file's bytes.
type Splice struct {
	File     *File
	From, To int
	Text     string
	// Statements marks whole statements put between two others.
	Statements bool
}

// Edit is one candidate repair. Its splices do not overlap, and lie in its site's function or value.
type Edit struct {
	Site    *Site
	Splices []Splice
	// Pattern says what kind of repair it is, as in "change an operator".
	Pattern string
	// Cost grows with how unlikely the edit is to be the real fix. It is roughly a negative log.
	Cost float64
	// Imports lists the packages that the file must gain.
	Imports []string
}

// Replace returns the splice that puts text in a node's place.
func (f *File) Replace(node ast.Node, text string) Splice {
	from, to := f.Span(node)
	return Splice{File: f, From: from, To: to, Text: text}
}

// Spliced returns the source between two offsets, with those of the splices that fall there.
func (f *File) Spliced(from, to int, splices []Splice) string {
	splices = slices.Clone(splices)
	slices.SortStableFunc(splices, func(a, b Splice) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	var out strings.Builder
	for _, splice := range splices {
		if splice.File == f && splice.From >= from && splice.To <= to {
			out.WriteString(f.Source[from:splice.From])
			out.WriteString(splice.Text)
			from = splice.To
		}
	}
	out.WriteString(f.Source[from:to])
	return out.String()
}

// Closure returns a function's spliced body as a literal that can stand first in that function.
func (f *File) Closure(fn *Func, splices []Splice) string {
	results := ""
	if fn.Type.Results != nil {
		results = f.Text(fn.Type.Results)
	}
	from, to := f.Span(fn.Body)
	return "func() " + results + f.Spliced(from, to, splices)
}

// Unit returns the edited function or value as an expression.
func (e *Edit) Unit() string {
	if e.Site.Block != nil {
		return e.Site.File.Closure(e.Site.Block.Func, e.Splices)
	}
	from, to := e.Site.File.Span(e.Site.Node)
	return e.Site.File.Spliced(from, to, e.Splices)
}

// Line is the first line that the edit changes, or the one that inserted statements take.
func (e *Edit) Line() int {
	first := e.Splices[0]
	if first.Statements {
		return first.File.Line(first.From) + 1
	}
	return first.File.Line(first.From)
}

// Apply returns the edited file. A gofmt-clean file stays so; any other keeps its layout unless
// its imports change. Line endings and a byte order mark are kept.
func (e *Edit) Apply() ([]byte, error) {
	file := e.Site.File
	splices := slices.Clone(e.Splices)
	for i := range splices {
		splices[i] = e.laidOut(splices[i])
	}
	const mark = "\uFEFF"
	plain := func(source string) []byte {
		return []byte(strings.ReplaceAll(strings.TrimPrefix(source, mark), "\r\n", "\n"))
	}
	edited, err := e.mendImports(plain(file.Spliced(0, len(file.Source), splices)))
	if err != nil {
		return nil, err
	}
	if formatted, _ := format.Source(plain(file.Source)); bytes.Equal(formatted, plain(file.Source)) {
		if edited, err = format.Source(edited); err != nil {
			return nil, err
		}
	}
	if strings.Contains(file.Source, "\r\n") {
		edited = bytes.ReplaceAll(edited, []byte("\n"), []byte("\r\n"))
	}
	if strings.HasPrefix(file.Source, mark) {
		edited = append([]byte(mark), edited...)
	}
	return edited, nil
}

// laidOut indents new lines like the site, and takes a deleted statement's line with it.
func (e *Edit) laidOut(splice Splice) Splice {
	source := splice.File.Source
	lineStart := func(offset int) int { return strings.LastIndexByte(source[:offset], '\n') + 1 }
	if splice.Text == "" {
		rest, _, found := strings.Cut(source[splice.To:], "\n")
		if start := lineStart(splice.From); found && strings.TrimSpace(source[start:splice.From]+rest) == "" {
			splice.From, splice.To = len(strings.TrimSuffix(source[:start-1], "\r")), splice.To+len(strings.TrimSuffix(rest, "\r"))
		}
	}
	if splice.Statements {
		line := source[lineStart(splice.File.Offset(e.Site.Pos())):]
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		if formatted, err := format.Source([]byte(splice.Text)); err == nil && !strings.Contains(splice.Text, "`") {
			splice.Text = strings.ReplaceAll(string(formatted), "\n", "\n"+indent)
		}
	}
	return splice
}

func (e *Edit) mendImports(source []byte) ([]byte, error) {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, "", source, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	changed := false
	for _, importPath := range e.Imports {
		changed = astutil.AddImport(fset, syntax, importPath) || changed
	}
	for _, spec := range e.Site.File.Syntax.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		if astutil.UsesImport(e.Site.File.Syntax, importPath) && !astutil.UsesImport(syntax, importPath) {
			changed = astutil.DeleteNamedImport(fset, syntax, nameOf(spec), importPath) || changed
		}
	}
	if !changed {
		return source, nil
	}
	var out bytes.Buffer
	err = format.Node(&out, fset, syntax)
	return out.Bytes(), err
}

func nameOf(spec *ast.ImportSpec) string {
	if spec.Name == nil {
		return ""
	}
	return spec.Name.Name
}
