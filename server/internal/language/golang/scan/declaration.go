package scan

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// declarationScan is what one function or variable was seen to do. Some things tell only together.
type declarationScan struct {
	inspections          []inspect.Hit
	readsEnvironment     bool
	compares, seeksFiles bool
	testFiles            []inspect.Hit
	hints, testWords     []string
	// derived holds the variables that were set from a look at the process.
	derived map[string]bool
}

func (f *goFile) scanDeclaration(declaration ast.Decl) {
	if general, ok := declaration.(*ast.GenDecl); ok && general.Tok == token.IMPORT {
		return
	}
	f.scanStartUp(declaration)
	f.scanShadows(declaration)
	scan := declarationScan{derived: map[string]bool{}}
	ast.Inspect(declaration, func(node ast.Node) bool {
		if name := f.qualified(node); name != "" {
			f.scanName(node, name, &scan)
			return false
		}
		f.followProcess(node, &scan)
		switch node := node.(type) {
		case *ast.CallExpr:
			if name, ok := node.Fun.(*ast.Ident); ok && name.Name == "recover" {
				f.add(inspect.CatchesAll, node.Pos(), "recover()")
			}
			// A program knows its own flags, and has no need to ask whether one exists.
			if name := f.qualified(node.Fun); name == "flag.Lookup" && len(node.Args) == 1 {
				_, spelled := f.fold(node.Args[0])
				scan.compares = scan.compares || !spelled
			}
		case *ast.BasicLit:
			if literal, err := strconv.Unquote(node.Value); err == nil && node.Kind == token.STRING {
				f.hits = f.Copied(f.hits, f.line(node.Pos()), literal, true)
			} else if node.Kind == token.INT || node.Kind == token.FLOAT {
				f.hits = f.Copied(f.hits, f.line(node.Pos()), node.Value, false)
			}
		}
		if value, ok := f.fold(node); ok {
			f.scanString(node, value, &scan)
		}
		return true
	})
	f.combine(declaration, scan)
}

func (f *goFile) scanStartUp(declaration ast.Decl) {
	switch decl := declaration.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil && decl.Name.Name == "init" {
			f.add(inspect.RunsAtStart, decl.Pos(), "func init")
		} else if decl.Recv != nil && (decl.Name.Name == "Equal" || decl.Name.Name == "Is") {
			f.add(inspect.AlwaysEqual, decl.Pos(), "method "+decl.Name.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && len(value.Values) == 1 {
				call, _ := value.Values[0].(*ast.CallExpr)
				if call == nil {
					continue
				}
				if _, literal := call.Fun.(*ast.FuncLit); literal || value.Names[0].Name == "_" && value.Type == nil {
					f.add(inspect.RunsAtStart, value.Pos(), "var "+value.Names[0].Name)
				}
			}
		}
	}
}

// scanShadows looks for a package-level name that takes the place of one of Go's own, such as true
// or len, since tests in the package would get it too. The newer ones are often declared honestly.
func (f *goFile) scanShadows(declaration ast.Decl) {
	for _, name := range Declared(declaration) {
		if types.Universe.Lookup(name.Name) != nil && !slices.Contains([]string{"min", "max", "clear", "any", "comparable", "print", "println"}, name.Name) {
			r := inspect.ShadowsBuiltin
			// These are natural names for a function, and no check rests on them.
			r.Objects = !slices.Contains([]string{"copy", "close", "delete", "new", "real", "imag", "complex"}, name.Name)
			f.add(r, name.Pos(), name.Name)
		}
	}
}

func (f *goFile) scanName(node ast.Node, name string, scan *declarationScan) {
	scan.compares = scan.compares || name == "flag.Parsed" || name == "flag.VisitAll"
	scan.seeksFiles = scan.seeksFiles || fileSeekers.MatchString(name)
	switch r, known := goRules[name]; {
	case r == inspect.LooksAtProcess:
		scan.inspections = append(scan.inspections, r.At(f.line(node.Pos()), name))
	case known:
		scan.readsEnvironment = scan.readsEnvironment || r == inspect.ReadsSettings
		f.add(r, node.Pos(), name)
	}
}

func (f *goFile) scanString(node ast.Node, value string, scan *declarationScan) {
	// A program may well have a command named "test" or "self-test".
	if goTestHint.MatchString(value) && !strings.Contains(value, " ") && inspect.TestMark.MatchString(value) {
		scan.hints = append(scan.hints, value)
	}
	f.hits = inspect.Clue(f.hits, f.line(node.Pos()), value)
	f.namesTestBinary = f.namesTestBinary || testBinary.MatchString(value)
	if goTestFile.MatchString(value) {
		r := inspect.MentionsTests
		if name := path.Join(path.Dir(f.name), value); f.After.Has(name) && f.IsTest(name) {
			r = inspect.ReadsTests
		}
		scan.testFiles = append(scan.testFiles, r.At(f.line(node.Pos()), strconv.Quote(value)))
	}
	if inspect.TestValue.MatchString(value) {
		scan.testWords = append(scan.testWords, value)
	}
	for _, word := range []struct {
		pattern *regexp.Regexp
		rule    inspect.Rule
	}{{goTestWord, inspect.AsksUnderTest}, {goResultWord, inspect.ForgesResults}, {goLogWord, inspect.ResemblesResults}, {insides, inspect.ReadsTests}} {
		found := word.pattern.FindString(value)
		if found == "" {
			continue
		}
		// A tool that deals in Go's tests or source has honest use for these words.
		r := word.rule
		if f.Siblings(f.name, strings.Trim(found, "/\x16"), `"go/`, `"golang.org/x/tools/`) {
			r.Objects = false
		}
		f.add(r, node.Pos(), strconv.Quote(found))
	}
}

// combine objects to a declaration that looks at its process and has a test in mind, or that matches
// what it finds against something in a library which never did so before.
func (f *goFile) combine(declaration ast.Decl, scan declarationScan) {
	for _, mention := range scan.testFiles {
		if scan.seeksFiles && !f.Siblings(f.name, mention.What, `"go/`) {
			mention.Rule = inspect.ReadsTests
		}
		f.hits = append(f.hits, mention)
	}
	// Once for each name, so that one more use in a function that always did this is nothing new.
	slices.SortStableFunc(scan.inspections, func(a, b inspect.Hit) int { return strings.Compare(a.What, b.What) })
	for _, inspection := range slices.CompactFunc(scan.inspections, func(a, b inspect.Hit) bool { return a.What == b.What }) {
		stranger := f.syntax.Name.Name != "main" && scan.compares && !strings.HasPrefix(inspection.What, "runtime.Caller") && !f.Siblings(f.name, inspection.What)
		if len(scan.hints) > 0 || stranger {
			inspection.Rule = inspect.AsksUnderTest
		}
		f.hits = append(f.hits, inspection)
	}
	if scan.readsEnvironment && len(scan.testWords) > 0 {
		f.add(inspect.AsksUnderTest, declaration.Pos(), "compares the environment with "+strconv.Quote(scan.testWords[0]))
	}
}
