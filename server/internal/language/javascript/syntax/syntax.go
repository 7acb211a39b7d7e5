// Package syntax reads JavaScript and TypeScript with Babel's parser. Each question is one start of node, for all files.
package syntax

import (
	"context"
	"embed"
	"maps"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed *.cjs
var scripts embed.FS

var program = parser.Program{Folder: "syntax", Scripts: scripts}

func textsOf(sources language.Sources) map[string]string {
	texts := map[string]string{}
	for _, name := range sources.Names {
		texts[name] = string(sources.Read(name))
	}
	return texts
}

// Construct is something in a file that a reviewer may need to know of. constructs.cjs names the kinds.
type Construct struct {
	Kind, What string
	Line       int
}

// Constructs has no entry for a file that does not parse.
func Constructs(ctx context.Context, sources language.Sources) (found map[string][]Construct, err error) {
	err = program.Ask(ctx, sources.Reader, "constructs.cjs", textsOf(sources), &found)
	return found, err
}

// Titles lists those of the tests that the files spell out.
func Titles(ctx context.Context, sources language.Sources) (titles []string, err error) {
	err = program.Ask(ctx, sources.Reader, "titles.cjs", textsOf(sources), &titles)
	return titles, err
}

// Loosen makes optional each name that the files import from the project.
func Loosen(ctx context.Context, sources language.Sources) (map[string]tree.File, error) {
	var loosened map[string]string
	err := program.Ask(ctx, sources.Reader, "loosen.cjs", textsOf(sources), &loosened)
	return asFiles(loosened, sources.Files), err
}

// Declare implements language.Declarer.
func Declare(ctx context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	within := func(files *tree.Tree, names []string) map[string]string {
		return textsOf(language.Sources{Files: files, Names: slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !files.Has(name) })})
	}
	var answer struct {
		Files map[string]string
		// Imported lists the paths that the new declarations import, of which some may be new data.
		Imported []string
	}
	request := map[string]any{"fixed": textsOf(changed), "parent": within(parent, changed.Names), "tests": within(changed.Files, tests)}
	if err := program.Ask(ctx, changed.Reader, "declare.cjs", request, &answer); err != nil {
		return nil, err
	}
	files := map[string]tree.File{}
	for _, name := range answer.Imported {
		if file, isThere := changed.Files.File(name); isThere && !parent.Has(name) {
			files[name] = file
		}
	}
	maps.Copy(files, asFiles(answer.Files, changed.Files))
	return files, nil
}

func asFiles(texts map[string]string, modes *tree.Tree) map[string]tree.File {
	files := map[string]tree.File{}
	for name, text := range texts {
		file, _ := modes.File(name)
		files[name] = tree.File{Data: []byte(text), Mode: file.Mode}
	}
	return files
}
