package python

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const readerDir = sandbox.SnapshotDir + "/python-reader"

// question is what read.py reads.
type question struct {
	Files  map[string][]byte `json:"files"`
	Parent map[string][]byte `json:"parent"`
	Tests  map[string][]byte `json:"tests"`
}

// contents reads those of the named files that a tree has, and that Python can parse by their kind.
func contents(files *tree.Tree, names []string) map[string][]byte {
	found := map[string][]byte{}
	for _, name := range names {
		if files.Has(name) && path.Ext(name) != ".pyx" && isPython(name) {
			found[name] = language.Sources{Files: files}.Read(name)
		}
	}
	return found
}

// ask has the project's own interpreter parse source. The answer lacks the files that do not parse.
func ask[T any](ctx context.Context, sources language.Sources, topic string, asked question) (map[string]T, error) {
	asked.Files = contents(sources.Files, sources.Names)
	stdin, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	tool, reader := interpreter(sources.Config), scriptsIn("read")
	python := path.Base(tool)
	recipe := sandbox.Recipe{
		Name: path.Base(readerDir), Doing: "setting up Python's parser", Tools: []string{tool}, Image: sources.Config.Image, Inputs: reader, Key: reader.Digest(),
		Steps: []sandbox.Command{{Args: []string{"cp", "-R", ".", readerDir}}, {Args: []string{python, "-ESm", "compileall", "-q", readerDir}}},
	}
	result, err := sources.Isolated(ctx, recipe, sandbox.Command{Args: []string{python, "-ES", readerDir + "/read.py", topic}, Stdin: stdin})
	if err != nil {
		return nil, err
	}
	var answer map[string]T
	if result.ExitCode != 0 || json.Unmarshal(result.Stdout, &answer) != nil {
		result.Stdout = nil
		return nil, fmt.Errorf("the parser %s", stage.Describe(result))
	}
	return answer, nil
}

func asFiles(modes *tree.Tree, written map[string][]byte) map[string]tree.File {
	files := map[string]tree.File{}
	for name, data := range written {
		if file, _ := modes.File(name); file.Mode != tree.Symlink {
			files[name] = tree.File{Data: data, Mode: file.Mode}
		}
	}
	return files
}

// DeclaredTests implements language.TestLister.
func (Language) DeclaredTests(ctx context.Context, sources language.Sources) ([]string, error) {
	byFile, err := ask[[]string](ctx, sources, "tests", question{})
	var names []string
	for _, name := range sources.Names {
		names = append(names, byFile[name]...)
	}
	return names, err
}

// CommentLines implements language.CommentReader.
func (Language) CommentLines(ctx context.Context, sources language.Sources) (map[string][]int, error) {
	if !usesPython(sources.Config) {
		return nil, nil
	}
	return ask[[]int](ctx, sources, "remarks", question{})
}

// Carry makes each imported name optional. Nothing else ties one test to its neighbours.
func (Language) Carry(ctx context.Context, sources language.Sources, _ []string) (map[string]tree.File, error) {
	loosened, err := ask[[]byte](ctx, sources, "loosen", question{})
	return asFiles(sources.Files, loosened), err
}

// Declare implements language.Declarer.
func (Language) Declare(ctx context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	changed.Names = slices.DeleteFunc(slices.Clone(changed.Names), func(name string) bool { return path.Ext(name) != ".py" })
	asked := question{Parent: contents(parent, changed.Names), Tests: contents(parent, tests)}
	if len(asked.Tests) == 0 {
		return nil, nil
	}
	declared, err := ask[[]byte](ctx, changed, "declare", asked)
	if err != nil && !usesPython(changed.Config) {
		return nil, ctx.Err()
	}
	return asFiles(changed.Files, declared), err
}

// Such as "ImportError: cannot import name 'Refused' from 'shop'". A module that is missing whole is
// more often a dependency, unless its name has a dot.
var missingName = regexp.MustCompile(`ImportError: cannot import name '.*|ModuleNotFoundError: No module named '\w+\.[\w.]+'|AttributeError: (module '[\w.]+' has no|<module .*> (has no|does not have the)) attribute .*`)

// MissingName implements language.FaultReader.
func (Language) MissingName(failure string) string { return missingName.FindString(failure) }

// DeclaredTwice implements language.FaultReader. In Python the later declaration wins.
func (Language) DeclaredTwice(string) bool { return false }
