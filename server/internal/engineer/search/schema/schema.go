// Package schema compiles many edits into one program. A shared file says which edit runs, and
// every statement marks that file when it is reached.
package schema

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// Schema is the instrumented source. Edit i of Render runs as mutant i+1, and mutant 0 is the base.
type Schema struct {
	// Files replaces or adds files, by their paths in the tree.
	Files map[string]string

	// owners gives the edit that wrote each line of Files.
	owners map[string]map[int]int
}

// Blame returns the index of the edit on a line that the compiler refused.
func (s *Schema) Blame(filePath string, line int) (int, bool) {
	index, ok := s.owners[filePath][line]
	return index, ok
}

// Render instruments the packages and weaves in the edits, which must have passed Program.Check.
// A nil edit is left out, and keeps its number. With no edits, the program needs no types.
func Render(p *program.Program, packages map[*program.Package]bool, edits []*program.Edit) *Schema {
	w := &weaver{
		program: p,
		hosts:   map[hostKey]*host{},
		pieces:  map[*program.File][]piece{},
		imports: map[*program.File][]string{},
		probes:  map[*program.File][]program.Splice{},
	}
	for index, edit := range edits {
		if edit != nil {
			w.place(index, edit)
		}
	}
	for _, h := range w.ordered {
		h.render(w)
	}
	s := &Schema{Files: map[string]string{}, owners: map[string]map[int]int{}}
	for pkg := range packages {
		for _, file := range pkg.Files {
			if len(file.Sites) > 0 {
				s.write(file, w)
				s.Files[path.Join(pkg.Dir, runtimeFile)] = runtime(pkg, len(p.Sites))
			}
		}
		if pkg.HasTests() && len(pkg.Files) > 0 {
			s.Files[path.Join(pkg.Dir, stepFile)] = stepper(pkg, len(p.Sites))
		}
	}
	return s
}

// piece is text added to a file. The original text all stays, as the path of mutant 0.
type piece struct {
	at int
	// layer, then rank, order the pieces at one offset.
	layer, rank int
	text        string
	// edit is the index of the edit that the text belongs to, or noEdit.
	edit int
}

const noEdit = -1

const (
	layerClose = iota
	layerClone
	layerInsert
	layerProbe
	layerOpen
)

func probes(file *program.File) []program.Splice {
	var splices []program.Splice
	for _, site := range file.Sites {
		if site.Block != nil {
			at := file.Offset(site.Pos())
			splices = append(splices, program.Splice{File: file, From: at, To: at, Text: fmt.Sprintf("_plReach(%d);", site.ID)})
		}
	}
	return splices
}

func (s *Schema) write(file *program.File, w *weaver) {
	pieces := w.pieces[file]
	for _, probe := range probes(file) {
		pieces = append(pieces, piece{at: probe.From, layer: layerProbe, text: probe.Text, edit: noEdit})
	}
	for _, importPath := range w.imports[file] {
		pieces = append(pieces, piece{at: file.Offset(file.Syntax.Name.End()), text: fmt.Sprintf(";import %q", importPath), edit: noEdit})
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Or(a.at-b.at, a.layer-b.layer, a.rank-b.rank) })

	var out strings.Builder
	owners, line, done := map[int]int{}, 1, 0
	for _, piece := range pieces {
		line += strings.Count(file.Source[done:piece.at], "\n")
		out.WriteString(file.Source[done:piece.at])
		out.WriteString(piece.text)
		done = piece.at
		for range strings.Count(piece.text, "\n") {
			line++
			if piece.edit != noEdit {
				owners[line] = piece.edit
			}
		}
	}
	out.WriteString(file.Source[done:])
	s.Files[file.Path], s.owners[file.Path] = out.String(), owners
}
