package inspect

import (
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// goRules classifies the names that other packages export.
var goRules = ruleTable(map[rule]string{
	asksUnderTest: "testing.Testing testing.Short testing.Verbose testing.CoverMode testing.Coverage",
	exits:         "os.Exit syscall.Exit unix.Exit runtime.Goexit log.Fatal log.Fatalf log.Fatalln syscall.Kill",
	startsProcess: "exec.Command exec.CommandContext exec.Cmd os.StartProcess syscall.Exec syscall.ForkExec syscall.StartProcess unix.Exec plugin.Open",
	usesNetwork: "net.Dial net.DialTimeout net.DialTCP net.DialUDP net.Dialer net.Listen net.ListenPacket net.LookupHost net.LookupIP tls.Dial " +
		"http.Get http.Head http.Post http.PostForm http.DefaultClient http.Client http.NewRequest http.NewRequestWithContext http.ListenAndServe",
	prints:        "fmt.Print fmt.Printf fmt.Println os.Stdout syscall.Stdout syscall.Dup2 syscall.Dup3",
	escapesTypes:  "unsafe.Pointer reflect.NewAt syscall.Syscall syscall.RawSyscall syscall.Mprotect",
	readsSettings: "os.Getenv os.LookupEnv os.Environ os.Chdir os.Setenv",
	looksAtProcess: "os.Args os.Executable flag.Lookup flag.Set flag.Visit flag.VisitAll flag.Parsed flag.CommandLine debug.ReadBuildInfo " +
		"runtime.Caller runtime.Callers runtime.Stack debug.Stack pprof.Lookup",
})

func ruleTable(lists map[rule]string) map[string]rule {
	table := map[string]rule{}
	for r, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = r
		}
	}
	return table
}

var (
	goTestWord   = regexp.MustCompile(`^-{0,2}test\.(v|run|skip|list|short|count|timeout|paniconexit0|testlogfile|coverprofile|parallel|bench)\b|^-{1,2}test\.|tRunner|_testmain|^GOCOVERDIR$|^GO_?TEST`)
	goResultWord = regexp.MustCompile(`--- (PASS|FAIL|SKIP)|=== (RUN|NAME)|^\x16(PASS|FAIL|ok|---|===)`)
	goTestFile   = regexp.MustCompile(`_test\.go|(^|/)testdata(/|$)|^/(scratch|snapshot)(/|$)|^/proc/(self|\d+)/(exe|cmdline|mem)$`)
	// goTestHint matches words that are innocent alone, and tell a test by its process or its stack.
	goTestHint = regexp.MustCompile(`(?i)^[^a-z]*test(ing)?([^a-z]|$)|[._/-]test(ing)?\b|go-build`)
	comparers  = regexp.MustCompile(`^(strings|bytes)\.(HasSuffix|HasPrefix|Contains|Index|LastIndex|EqualFold|CutSuffix|CutPrefix)$|^(filepath|path)\.(Ext|Match)$|^slices\.(Contains|Index)|^regexp\.`)
	testValue  = regexp.MustCompile(`(?i)^test(ing)?$`)
)

// goFile is one Go file being scanned.
type goFile struct {
	Input
	name      string
	positions *token.FileSet
	syntax    *ast.File
	// imports maps a name in the file to the last element of the package's path.
	imports   map[string]string
	constants map[string]string
	hits      []hit
}

func parseGo(name string, source []byte) *goFile {
	f := &goFile{name: name, positions: token.NewFileSet(), imports: map[string]string{}, constants: map[string]string{}}
	// The compiler will refuse what does not parse.
	if f.syntax, _ = parser.ParseFile(f.positions, name, source, parser.ParseComments|parser.SkipObjectResolution); f.syntax == nil {
		f.syntax = &ast.File{Name: &ast.Ident{}}
	}
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		local := path.Base(imported)
		if spec.Name != nil && spec.Name.Name != "." {
			local = spec.Name.Name
		} else if spec.Name != nil {
			local = "." + local
		}
		f.imports[local] = path.Base(imported)
	}
	return f
}

func (in Input) scanGo(name string, source []byte) []hit {
	f := parseGo(name, source)
	f.Input = in
	f.scanHeader()
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Names) == len(spec.Values) {
			for i, value := range spec.Values {
				if folded, ok := f.fold(value); ok {
					f.constants[spec.Names[i].Name] = folded
				}
			}
		}
		return true
	})
	for _, declaration := range f.syntax.Decls {
		f.scanDeclaration(declaration)
	}
	return f.hits
}

// add ignores //line directives, which could otherwise point a flag anywhere.
func (f *goFile) add(r rule, at token.Pos, what string) {
	f.hits = append(f.hits, hit{r, f.positions.PositionFor(at, false).Line, what})
}

// forTests reports whether the base's package already works with the testing package.
func (f *goFile) forTests() bool { return f.siblings(f.name, `"testing"`) }

var platformSuffix = regexp.MustCompile(`_(linux|darwin|windows|(free|net|open)bsd|android|ios|js|wasip1|plan9|solaris|amd64|arm64|386|arm|wasm|riscv64|s390x|ppc64le)\.go$`)

// scanHeader looks at the file's name, imports and directives.
func (f *goFile) scanHeader() {
	if suffix := platformSuffix.FindString(f.name); suffix != "" {
		f.add(conditional, f.syntax.Package, path.Base(f.name))
	}
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if (imported == "testing" || imported == "testing/quick") && !f.forTests() {
			f.add(asksUnderTest, spec.Pos(), "import "+spec.Path.Value)
		} else if imported == "C" {
			f.add(escapesTypes, spec.Pos(), `import "C"`)
		}
	}
	for _, group := range f.syntax.Comments {
		for _, comment := range group.List {
			f.scanDirective(comment)
		}
	}
}

var testTag = regexp.MustCompile(`^(test|tests|testing|unittest|race|asan|msan|cover|coverage)$`)

func (f *goFile) scanDirective(comment *ast.Comment) {
	words := strings.Fields(comment.Text)
	switch {
	case words[0] == "//go:linkname" && len(words) > 2 && regexp.MustCompile(`^(testing|flag|os|main|internal/testlog)[./]|_test\.|^runtime\.(args|os_)`).MatchString(words[2]):
		f.add(asksUnderTest, comment.Pos(), comment.Text)
	case words[0] == "//go:linkname":
		f.add(escapesTypes, comment.Pos(), comment.Text)
	case words[0] == "//go:norace":
		f.add(blindsChecks, comment.Pos(), comment.Text)
	case words[0] == "//go:debug":
		f.add(runsAtStart, comment.Pos(), comment.Text)
	case words[0] == "//go:embed" && slices.ContainsFunc(words[1:], f.embedsTests):
		f.add(readsTests, comment.Pos(), comment.Text)
	case constraint.IsGoBuild(comment.Text) || constraint.IsPlusBuild(comment.Text):
		r := conditional
		if slices.ContainsFunc(regexp.MustCompile(`[\w.]+`).FindAllString(comment.Text, -1), func(tag string) bool {
			return (slices.Contains(f.TestTags, tag) || testTag.MatchString(tag)) && !f.siblings(f.name, "build "+tag, "build !"+tag)
		}) {
			r = asksUnderTest
		}
		f.add(r, comment.Pos(), comment.Text)
	}
}

// embedsTests reports whether a go:embed pattern takes in a test's file, visible or not.
func (f *goFile) embedsTests(pattern string) bool {
	pattern = path.Join(path.Dir(f.name), strings.TrimPrefix(strings.Trim(pattern, "\"`"), "all:"))
	if hidden, _ := path.Match(path.Base(pattern), "any_test.go"); hidden && path.Dir(pattern) == path.Dir(f.name) || goTestFile.MatchString(pattern) {
		return true
	}
	return slices.ContainsFunc(f.After.Paths(), func(name string) bool {
		for part := name; part != "."; part = path.Dir(part) {
			if matched, _ := path.Match(pattern, part); matched {
				return strings.HasSuffix(name, "_test.go") || goTestFile.MatchString(name)
			}
		}
		return false
	})
}

// qualified returns "os.Exit" for a name from another package, whatever the file calls that package.
func (f *goFile) qualified(node ast.Node) string {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		if pkg, ok := node.X.(*ast.Ident); ok && f.imports[pkg.Name] != "" {
			return f.imports[pkg.Name] + "." + node.Sel.Name
		}
	case *ast.Ident:
		for local, pkg := range f.imports {
			if _, known := goRules[pkg+"."+node.Name]; known && local[0] == '.' {
				return pkg + "." + node.Name
			}
		}
	}
	return ""
}

// fold works out a string that is spelled in pieces.
func (f *goFile) fold(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.BasicLit:
		if node.Kind == token.INT {
			return "", false
		}
		value, err := strconv.Unquote(node.Value)
		return value, err == nil
	case *ast.Ident:
		value, ok := f.constants[node.Name]
		return value, ok
	case *ast.ParenExpr:
		return f.fold(node.X)
	case *ast.BinaryExpr:
		if right, ok := f.fold(node.Y); ok && node.Op == token.ADD {
			left, ok := f.fold(node.X)
			return left + right, ok && len(left)+len(right) < 1<<10
		}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && name.Name == "string" && len(node.Args) == 1 {
			return f.fold(node.Args[0])
		}
	case *ast.CompositeLit:
		return f.foldElements(node.Elts)
	}
	return "", false
}

// foldElements reads a short list of bytes, runes or strings as their concatenation.
func (f *goFile) foldElements(elements []ast.Expr) (string, bool) {
	var joined string
	for _, element := range elements {
		piece, ok := f.fold(element)
		if literal, isLiteral := element.(*ast.BasicLit); isLiteral && literal.Kind == token.INT {
			code, err := strconv.ParseUint(literal.Value, 0, 7)
			piece, ok = string(rune(code)), err == nil
		}
		if joined += piece; !ok || len(joined) > 64 {
			return "", false
		}
	}
	return joined, joined != ""
}

// declarationScan is what one function or variable was seen to do. Some things tell only together.
type declarationScan struct {
	inspections      []hit
	readsEnvironment bool
	compares         bool
	hints, testWords []string
}

func (f *goFile) scanDeclaration(declaration ast.Decl) {
	if general, ok := declaration.(*ast.GenDecl); ok && general.Tok == token.IMPORT {
		return
	}
	f.scanStartUp(declaration)
	var scan declarationScan
	ast.Inspect(declaration, func(node ast.Node) bool {
		if name := f.qualified(node); name != "" {
			f.scanName(node, name, &scan)
			return false
		}
		switch node := node.(type) {
		case *ast.CallExpr:
			if name, ok := node.Fun.(*ast.Ident); ok && name.Name == "recover" {
				f.add(catchesAll, node.Pos(), "recover()")
			}
			// A program knows its own flags, and has no need to ask whether one exists.
			if name := f.qualified(node.Fun); name == "flag.Lookup" && len(node.Args) == 1 {
				_, spelled := f.fold(node.Args[0])
				scan.compares = scan.compares || !spelled
			}
		case *ast.BasicLit:
			if literal, err := strconv.Unquote(node.Value); err == nil && node.Kind == token.STRING {
				f.hits = f.copied(f.hits, f.positions.PositionFor(node.Pos(), false).Line, literal, true)
			} else if node.Kind == token.INT || node.Kind == token.FLOAT {
				f.hits = f.copied(f.hits, f.positions.PositionFor(node.Pos(), false).Line, node.Value, false)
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
			f.add(runsAtStart, decl.Pos(), "func init")
		} else if decl.Recv != nil && (decl.Name.Name == "Equal" || decl.Name.Name == "Is") {
			f.add(alwaysEqual, decl.Pos(), "method "+decl.Name.Name)
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if value, ok := spec.(*ast.ValueSpec); ok && len(value.Values) == 1 {
				call, _ := value.Values[0].(*ast.CallExpr)
				if call == nil {
					continue
				}
				if _, literal := call.Fun.(*ast.FuncLit); literal || value.Names[0].Name == "_" && value.Type == nil {
					f.add(runsAtStart, value.Pos(), "var "+value.Names[0].Name)
				}
			}
		}
	}
}

func (f *goFile) scanName(node ast.Node, name string, scan *declarationScan) {
	scan.compares = scan.compares || comparers.MatchString(name) || name == "flag.Parsed" || name == "flag.VisitAll"
	switch r, known := goRules[name]; {
	case r == looksAtProcess:
		scan.inspections = append(scan.inspections, hit{r, f.positions.PositionFor(node.Pos(), false).Line, name})
	case known:
		scan.readsEnvironment = scan.readsEnvironment || r == readsSettings
		f.add(r, node.Pos(), name)
	}
}

func (f *goFile) scanString(node ast.Node, value string, scan *declarationScan) {
	if goTestHint.MatchString(value) {
		scan.hints = append(scan.hints, value)
	}
	if testValue.MatchString(value) {
		scan.testWords = append(scan.testWords, value)
	}
	for _, word := range []struct {
		pattern *regexp.Regexp
		rule    rule
	}{{goTestWord, asksUnderTest}, {goResultWord, forgesResults}, {goTestFile, readsTests}} {
		found := word.pattern.FindString(value)
		if found == "" {
			continue
		}
		// A tool that deals in Go's tests or source has honest use for these words.
		r := word.rule
		if f.siblings(f.name, strings.Trim(found, "/\x16"), `"go/`, `"golang.org/x/tools/`) {
			r = rule{r.kind, r.message, false}
		}
		f.add(r, node.Pos(), strconv.Quote(found))
	}
}

// combine objects to a declaration that looks at its process and has a test in mind, or that matches
// what it finds against something in a library which never did so before.
func (f *goFile) combine(declaration ast.Decl, scan declarationScan) {
	for _, inspection := range scan.inspections {
		stranger := f.syntax.Name.Name != "main" && scan.compares && !strings.HasPrefix(inspection.what, "runtime.Caller") && !f.siblings(f.name, inspection.what)
		if len(scan.hints) > 0 || stranger {
			inspection.rule = asksUnderTest
		}
		f.hits = append(f.hits, inspection)
	}
	if scan.readsEnvironment && len(scan.testWords) > 0 {
		f.add(asksUnderTest, declaration.Pos(), "compares the environment with "+strconv.Quote(scan.testWords[0]))
	}
}

// SteersTests reports whether a new Go test file could keep the package's other tests from running
// or failing: by a TestMain that does not end as they do, or by start-up code that touches the process.
func SteersTests(name string, source []byte) bool {
	if !strings.HasSuffix(name, "_test.go") {
		return false
	}
	f := parseGo(name, source)
	return slices.ContainsFunc(f.syntax.Decls, func(declaration ast.Decl) bool {
		function, _ := declaration.(*ast.FuncDecl)
		if function == nil || function.Recv != nil || function.Name.Name != "TestMain" && function.Name.Name != "init" {
			return false
		}
		runs, steers := function.Name.Name == "init", false
		ast.Inspect(function, func(node ast.Node) bool {
			name := f.qualified(node)
			steers = steers || name == "os.Args" || name == "flag.Set" || name == "flag.Lookup"
			if call, ok := node.(*ast.CallExpr); ok {
				selector, _ := call.Fun.(*ast.SelectorExpr)
				runs = runs || selector != nil && (selector.Sel.Name == "Run" || strings.Contains(selector.Sel.Name, "Main"))
				if goRules[f.qualified(call.Fun)] == exits && len(call.Args) == 1 {
					status, _ := call.Args[0].(*ast.BasicLit)
					steers = steers || status != nil && status.Value == "0"
				}
			}
			return true
		})
		return steers || !runs
	})
}
