package golang

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Carry returns the test files of the tests' packages, with everything blanked out that
// those tests do not need. Every line keeps its number.
func (Language) Carry(_ context.Context, sources language.Sources, tests []string) (map[string]tree.File, error) {
	files, roots := sources.Files, map[string][]string{}
	for _, id := range tests {
		dir, name := SplitID(id)
		function, _, _ := strings.Cut(name, "/")
		roots[dir] = append(roots[dir], function)
	}
	cut := map[string]tree.File{}
	for dir, functions := range roots {
		parsed := map[string]*ast.File{}
		for _, name := range files.Paths() {
			if path.Dir(name) == dir && isTestFile(name) {
				file, _ := files.File(name)
				if syntax, err := parser.ParseFile(token.NewFileSet(), name, file.Data, parser.ParseComments); err == nil {
					parsed[name] = syntax
				}
			}
		}
		needed := reachable(parsed, append(functions, "TestMain", "init"))
		for name, syntax := range parsed {
			file, _ := files.File(name)
			cut[name] = tree.File{Data: keepOnly(file.Data, syntax, needed), Mode: file.Mode}
		}
	}
	return cut, nil
}

// reachable follows names, not types, so it may keep a declaration too many but never one too few.
func reachable(files map[string]*ast.File, names []string) map[ast.Decl]bool {
	byName := map[string][]ast.Decl{}
	for _, file := range files {
		for _, decl := range file.Decls {
			for _, name := range declares(decl) {
				byName[name] = append(byName[name], decl)
			}
		}
	}
	needed := map[ast.Decl]bool{}
	for i := 0; i < len(names); i++ {
		for _, decl := range byName[names[i]] {
			needed[decl] = true
			names = append(names, scan.Identifiers(decl)...)
		}
		delete(byName, names[i])
	}
	return needed
}

// declares counts a method as part of its type.
func declares(decl ast.Decl) (names []string) {
	if method, ok := decl.(*ast.FuncDecl); ok && method.Recv.NumFields() > 0 {
		return scan.Identifiers(method.Recv.List[0].Type)
	}
	for _, name := range scan.Declared(decl) {
		names = append(names, name.Name)
	}
	return names
}

func keepOnly(source []byte, file *ast.File, needed map[ast.Decl]bool) []byte {
	out := bytes.Clone(source)
	blank := func(node ast.Node) {
		for i := node.Pos() - file.FileStart; i < node.End()-file.FileStart; i++ {
			if out[i] != '\n' {
				out[i] = ' '
			}
		}
	}
	var kept []ast.Node
	for _, decl := range file.Decls {
		if needed[decl] {
			kept = append(kept, decl)
		}
	}
	named, stillNamed := scan.Qualifiers(file), scan.Qualifiers(kept...)
	for _, decl := range file.Decls {
		general, _ := decl.(*ast.GenDecl)
		if general != nil && general.Tok == token.IMPORT && len(kept) > 0 {
			unused := slices.DeleteFunc(slices.Clone(general.Specs), func(spec ast.Spec) bool {
				name := scan.ImportName(spec.(*ast.ImportSpec), named)
				return stillNamed[name] || !named[name]
			})
			for _, spec := range unused {
				blank(spec)
			}
			if len(unused) < len(general.Specs) {
				continue
			}
		}
		if !needed[decl] {
			blank(decl)
			if general != nil && general.Doc != nil {
				blank(general.Doc) // It may be a go:embed line.
			}
		}
	}
	return out
}
