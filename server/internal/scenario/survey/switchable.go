package survey

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// switchable gathers every version of every function of the bank's package, so that one binary can
// behave as any combination. A changed constant becomes a local one in the functions that name it.
type switchable struct {
	fset    *token.FileSet
	imports types.Importer
	parsed  map[string]*sourceFile
	clean   []*sourceFile
	// versions holds each function's bodies, in the package's order. The first is the clean one.
	versions [][]string
}

type sourceFile struct {
	path      string
	text      string
	syntax    *ast.File
	functions []function
	constants map[string]string
	// outline is all that cannot be switched: signatures, types, variables and imports.
	outline []string
}

type function struct {
	start, end int
	names      map[string]bool
}

func newSwitchable(clean *tree.Tree) (*switchable, error) {
	s := &switchable{fset: token.NewFileSet(), parsed: map[string]*sourceFile{}}
	s.imports = importer.ForCompiler(s.fset, "gc", nil)
	var err error
	if s.clean, err = s.check(clean); err != nil {
		return nil, fmt.Errorf("the clean bank: %w", err)
	}
	for _, file := range s.clean {
		for _, fn := range file.functions {
			s.versions = append(s.versions, []string{file.text[fn.start:fn.end]})
		}
	}
	return s, nil
}

// check parses and type-checks the package as it stands in a tree. It runs none of it.
func (s *switchable) check(files *tree.Tree) ([]*sourceFile, error) {
	var sources []*sourceFile
	var syntax []*ast.File
	for _, name := range files.Paths() {
		if path.Dir(name) != bankPackage || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		key := name + files.Hash(name)
		if s.parsed[key] == nil {
			file, _ := files.File(name)
			source, err := s.parse(name, string(file.Data))
			if err != nil {
				return nil, err
			}
			s.parsed[key] = source
		}
		sources, syntax = append(sources, s.parsed[key]), append(syntax, s.parsed[key].syntax)
	}
	_, err := (&types.Config{Importer: s.imports}).Check(bankPackage, s.fset, syntax, nil)
	return sources, err
}

func (s *switchable) parse(name, text string) (*sourceFile, error) {
	syntax, err := parser.ParseFile(s.fset, name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	offset := s.fset.File(syntax.Pos()).Offset
	file := &sourceFile{path: name, text: text, syntax: syntax, constants: map[string]string{}}
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			fn := function{offset(decl.Body.Pos()), offset(decl.Body.End()), map[string]bool{}}
			for node := range ast.Preorder(decl.Body) {
				if ident, ok := node.(*ast.Ident); ok {
					fn.names[ident.Name] = true
				}
			}
			file.functions = append(file.functions, fn)
			file.outline = append(file.outline, text[offset(decl.Pos()):fn.start])
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				written := text[offset(spec.Pos()):offset(spec.End())]
				if decl.Tok == token.CONST {
					name := spec.(*ast.ValueSpec).Names[0].Name
					file.constants[name], written = written, name
				}
				file.outline = append(file.outline, written)
			}
		}
	}
	return file, nil
}

// choose adds a checked package's functions, and returns the version of each that it uses.
func (s *switchable) choose(sources []*sourceFile) ([]int, error) {
	var changed [][2]string
	for i, file := range sources {
		if !slices.Equal(file.outline, s.clean[i].outline) {
			return nil, fmt.Errorf("%s: only function bodies and constants can be switched", file.path)
		}
		for _, name := range file.outline {
			if written := file.constants[name]; written != s.clean[i].constants[name] {
				changed = append(changed, [2]string{name, written})
			}
		}
	}
	var choice []int
	for _, file := range sources {
		for _, fn := range file.functions {
			body := file.text[fn.start:fn.end]
			for _, constant := range changed {
				if fn.names[constant[0]] {
					body = "const " + constant[1] + "\n" + body
				}
			}
			versions := &s.versions[len(choice)]
			if !slices.Contains(*versions, body) {
				*versions = append(*versions, body)
			}
			choice = append(choice, slices.Index(*versions, body))
		}
	}
	return choice, nil
}

// files writes the package with a switch on Choice in every function that has several versions.
func (s *switchable) files() map[string]tree.File {
	files := map[string]tree.File{
		bankPackage + "/choice.go": {Data: []byte("package " + bankPackage + "\n\nvar Choice []int\n")},
	}
	next := 0
	for _, file := range s.clean {
		var out []byte
		copied := 0
		for _, fn := range file.functions {
			if versions := s.versions[next]; len(versions) > 1 {
				out = fmt.Appendf(out, "%s{\nswitch Choice[%d] {\n", file.text[copied:fn.start], next)
				for version, body := range versions {
					out = fmt.Appendf(out, "case %d:\n%s\n", version, body)
				}
				out = append(out, "default:\npanic(\"no such version\")\n}\n}"...)
				copied = fn.end
			}
			next++
		}
		files[file.path] = tree.File{Data: append(out, file.text[copied:]...)}
	}
	return files
}
