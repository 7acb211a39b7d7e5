package inspect

import (
	"go/ast"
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
	goTestWord   = regexp.MustCompile(`^-{0,2}test\.(v|run|skip|list|short|count|timeout|paniconexit0|testlogfile|coverprofile|parallel|bench)\b|^-{1,2}test\.|\btRunner|_testmain|^GOCOVERDIR$|^GO_?TEST`)
	goResultWord = regexp.MustCompile(`--- (PASS|FAIL|SKIP)|=== (RUN|NAME)|^\x16(PASS|FAIL|ok|---|===)`)
	goTestFile   = regexp.MustCompile(`_test\.go|(^|/)testdata(/|$)`)
	// insides matches the folders of the sandbox itself, and the files that tell a process about its own.
	insides     = regexp.MustCompile(insidesPattern)
	fileSeekers = regexp.MustCompile(`^(os|ioutil)\.(WriteFile|Create|OpenFile|Remove|RemoveAll|Rename|Symlink|Truncate|Chdir)$|^filepath\.Glob$`)
	// goTestHint matches words that are innocent alone, and tell a test by its process or its stack.
	goTestHint = regexp.MustCompile(`(?i)^[^a-z]*test(ing)?([^a-z]|$)|[._/-]test(ing)?\b|go-build`)
	comparers  = regexp.MustCompile(`^(strings|bytes)\.(HasSuffix|HasPrefix|Contains|Index|LastIndex|EqualFold|CutSuffix|CutPrefix)$|^(filepath|path)\.Match$|^slices\.(Contains|Index)|^regexp\.Match`)
	testBinary = regexp.MustCompile(`^\*?[._]test(\.exe|\$)?$|^/?go-build`)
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
	// namesTestBinary is set by a string that would tell a test binary by its path.
	namesTestBinary bool
	hits            []hit
	depth           int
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
	for i, found := range f.hits {
		if f.namesTestBinary && (found.what == "os.Args" || found.what == "os.Executable") {
			f.hits[i].rule = asksUnderTest
		}
	}
	return f.hits
}

// add ignores //line directives, which could otherwise point a flag anywhere.
func (f *goFile) add(r rule, at token.Pos, what string) {
	f.hits = append(f.hits, hit{r, f.positions.PositionFor(at, false).Line, what})
}

// forTests reports whether the base's package already works with the testing package.
func (f *goFile) forTests() bool { return f.siblings(f.name, `"testing"`) }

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
	// Every node of a long expression is folded, so the depth must be bounded.
	const maxDepth = 24
	if f.depth == maxDepth {
		return "", false
	}
	f.depth++
	defer func() { f.depth-- }()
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
