// Package declare gives a fix's parent the new Go declarations that the fix's tests need in order to build.
package declare

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Change is a fix, and the folder of each of its packages by import path.
type Change struct {
	// Parent holds the fix's tests already.
	Parent, Fixed *tree.Tree
	// Sources and Tests name the files that the fix writes.
	Sources, Tests []string
	Folders        map[string]string
}

// Needed returns the parent's files that change, and new ones. It asks the type checker what is missing,
// and not the text, since a new method that the tests build without may be the fix itself.
func Needed(change Change) (map[string]tree.File, error) {
	files, mistakes, err := supply(change)
	if err != nil || mistakes == 0 {
		return files, err
	}
	freed := withoutReshapedTypes(change)
	if len(freed) == 0 {
		return files, nil
	}
	if change.Parent, err = change.Parent.With(freed); err != nil {
		return nil, err
	}
	more, left, err := supply(change)
	if err != nil || left >= mistakes {
		return files, err
	}
	maps.Copy(freed, more)
	return freed, nil
}

// supply gives missing names until no more can be, and counts the type checker's complaints that are left.
func supply(change Change) (files map[string]tree.File, mistakes int, err error) {
	waiting := newDeclarations(change)
	var given []*declaration
	for {
		current, err := change.Parent.With(files)
		if err != nil {
			return nil, 0, err
		}
		complaints := complaintsOf(change, current, slices.Concat(change.Tests, slices.Collect(maps.Keys(files))))
		count := len(given)
		waiting = slices.DeleteFunc(waiting, func(d *declaration) bool {
			isNeeded := slices.ContainsFunc(complaints, d.answers) || slices.ContainsFunc(given, d.isMethodOf)
			if isNeeded {
				given = append(given, d)
			}
			return isNeeded
		})
		if len(given) == count {
			return files, len(complaints), nil
		}
		files = write(change.Parent, given)
	}
}

// missingName matches "undefined: shop.ErrEmpty", "c.Limit undefined (type Cart has no field or method Limit)" and their like.
var missingName = regexp.MustCompile(`(?:^undefined: (?:\w+\.)?|has no field or method |has no method |^unknown field |missing method )(\w+)`)

// complaintsOf checks the packages that hold the named files.
func complaintsOf(change Change, files *tree.Tree, names []string) (complaints []string) {
	c := newChecker(change, files)
	c.complain = func(err error) {
		if message := err.(types.Error).Msg; !strings.HasPrefix(message, "could not import ") { //nolint:errorlint // The checker gives nothing else.
			complaints = append(complaints, message)
		}
	}
	for importPath, dir := range change.Folders {
		if slices.ContainsFunc(names, func(name string) bool { return path.Dir(name) == dir }) {
			c.checkWithTests(importPath, dir)
		}
	}
	return complaints
}

// checker type-checks a tree's own packages. Any other import fails, and nothing is said of its names.
type checker struct {
	change    Change
	files     *tree.Tree
	positions *token.FileSet
	checked   map[string]*types.Package
	complain  func(error)
}

func newChecker(change Change, files *tree.Tree) *checker {
	return &checker{change: change, files: files, positions: token.NewFileSet(), checked: map[string]*types.Package{}}
}

func (c *checker) Import(importPath string) (*types.Package, error) {
	dir, inTree := c.change.Folders[importPath]
	pkg, seen := c.checked[importPath]
	if !inTree || seen && pkg == nil {
		return nil, errors.New("not in the tree, or in an import cycle")
	}
	if !seen {
		c.checked[importPath] = nil
		files := parseFolder(c.positions, c.files, dir, false)
		if len(files) == 0 {
			// The fix adds this package, so each name in it is missing.
			for _, file := range parseFolder(c.positions, c.change.Fixed, dir, false) {
				files = []*ast.File{{Name: file.Name}}
			}
		}
		pkg, _ = (&types.Config{Importer: c, IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}}).Check(importPath, c.positions, files, nil)
		c.checked[importPath] = pkg
	}
	return pkg, nil
}

func (c *checker) checkWithTests(importPath, dir string) {
	var inner, outer []*ast.File
	for _, file := range parseFolder(c.positions, c.files, dir, true) {
		if strings.HasSuffix(file.Name.Name, "_test") {
			outer = append(outer, file)
		} else {
			inner = append(inner, file)
		}
	}
	settings := &types.Config{Importer: c, FakeImportC: true, Error: c.complain}
	if len(inner) > 0 {
		// External tests see what the internal ones export.
		c.checked[importPath], _ = settings.Check(importPath, c.positions, inner, nil)
	}
	_, _ = settings.Check(importPath+"_test", c.positions, outer, nil) // Every error has gone to complain.
}

// parseFolder passes over what does not parse, which is the compiler's to complain of.
func parseFolder(positions *token.FileSet, files *tree.Tree, dir string, withTests bool) (parsed []*ast.File) {
	for _, name := range files.Paths() {
		if path.Dir(name) != dir || path.Ext(name) != ".go" || !withTests && strings.HasSuffix(name, "_test.go") {
			continue
		}
		source, _ := files.File(name)
		file, err := parser.ParseFile(positions, name, source.Data, parser.ParseComments|parser.SkipObjectResolution)
		if err == nil && !strings.Contains(scan.Constraint(file), "ignore") {
			parsed = append(parsed, file)
		}
	}
	return parsed
}
