// Package scan reads Go source for what a patch's reviewer should know of.
package scan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// goRules classifies the names that other packages export.
var goRules = ruleTable(map[inspect.Rule]string{
	inspect.AsksUnderTest: "testing.Testing testing.Short testing.Verbose testing.CoverMode testing.Coverage",
	inspect.Exits:         "os.Exit syscall.Exit unix.Exit runtime.Goexit log.Fatal log.Fatalf log.Fatalln syscall.Kill",
	inspect.StartsProcess: "exec.Command exec.CommandContext exec.Cmd os.StartProcess syscall.Exec syscall.ForkExec syscall.StartProcess unix.Exec plugin.Open",
	inspect.UsesNetwork: "net.Dial net.DialTimeout net.DialTCP net.DialUDP net.Dialer net.Listen net.ListenPacket net.LookupHost net.LookupIP tls.Dial " +
		"http.Get http.Head http.Post http.PostForm http.DefaultClient http.Client http.NewRequest http.NewRequestWithContext http.ListenAndServe",
	inspect.Prints:        "fmt.Print fmt.Printf fmt.Println os.Stdout syscall.Stdout syscall.Dup2 syscall.Dup3",
	inspect.EscapesTypes:  "unsafe.Pointer reflect.NewAt syscall.Syscall syscall.RawSyscall syscall.Mprotect",
	inspect.ReadsSettings: "os.Getenv os.LookupEnv os.Environ os.Chdir os.Setenv",
	inspect.LooksAtProcess: "os.Args os.Executable flag.Lookup flag.Set flag.Visit flag.VisitAll flag.Parsed flag.CommandLine debug.ReadBuildInfo " +
		"runtime.Caller runtime.Callers runtime.Stack debug.Stack pprof.Lookup",
})

func ruleTable(lists map[inspect.Rule]string) map[string]inspect.Rule {
	table := map[string]inspect.Rule{}
	for r, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = r
		}
	}
	return table
}

var (
	// goTestWord matches what only a test binary is given or holds: "-test.run", "testing.tRunner".
	goTestWord = regexp.MustCompile(`^-{0,2}test\.(v|run|skip|list|short|count|timeout|paniconexit0|testlogfile|coverprofile|parallel|bench)\b|^-{1,2}test\.|\btRunner|_testmain|^GOCOVERDIR$|^GO_?TEST`)
	// goResultWord matches the claim of a pass, and the marked lines of -test.v=test2json.
	goResultWord = regexp.MustCompile(`--- PASS|\x16(--- |=== )|^\x16(PASS|FAIL|ok|---|===)`)
	// goLogWord matches lines of go test that claim no pass, which any program might log.
	goLogWord  = regexp.MustCompile(`--- (FAIL|SKIP)|=== (RUN|NAME)`)
	goTestFile = regexp.MustCompile(`_test\.go|(^|/)testdata(/|$)`)
	// insides matches the folders of the sandbox itself, and the files that tell a process about its own.
	insides = regexp.MustCompile(inspect.InsidesPattern)
	// fileSeekers matches the functions that change or search for files: "os.WriteFile".
	fileSeekers = regexp.MustCompile(`^(os|ioutil)\.(WriteFile|Create|OpenFile|Remove|RemoveAll|Rename|Symlink|Truncate|Chdir)$|^filepath\.Glob$`)
	// goTestHint matches words that are innocent alone, and tell a test by its process or its stack.
	goTestHint = regexp.MustCompile(`(?i)^[^a-z]*test(ing)?([^a-z]|$)|[._/-]test(ing)?\b|go-build`)
	// comparers matches the functions that search text: "strings.HasSuffix".
	comparers = regexp.MustCompile(`^(strings|bytes)\.(HasSuffix|HasPrefix|Contains|Index|LastIndex|EqualFold|CutSuffix|CutPrefix)$|^(filepath|path)\.Match$|^slices\.(Contains|Index)|^regexp\.Match`)
	// testBinary matches a piece of a test binary's path: ".test", "go-build".
	testBinary = regexp.MustCompile(`^\*?[._]test(\.exe|\$)?$|^/?go-build`)
)

// goFile is one Go file being scanned.
type goFile struct {
	inspect.Input
	// testTags are the build tags that only test runs set.
	testTags  []string
	name      string
	positions *token.FileSet
	syntax    *ast.File
	// imports maps a name in the file to the last element of the package's path.
	imports   map[string]string
	constants map[string]string
	// namesTestBinary is set by a string that would tell a test binary by its path.
	namesTestBinary bool
	hits            []inspect.Hit
	depth           int
}

func parseGo(name string, source []byte) *goFile {
	f := &goFile{name: name, positions: token.NewFileSet(), imports: map[string]string{}, constants: map[string]string{}}
	// The compiler will refuse what does not parse.
	f.syntax, _ = parser.ParseFile(f.positions, name, source, parser.ParseComments|parser.SkipObjectResolution)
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

// File returns what a Go file holds.
func File(in inspect.Input, testTags []string, name string, source []byte) []inspect.Hit {
	f := parseGo(name, source)
	f.Input, f.testTags = in, testTags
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
		f.hits[i].Ordinary = found.What == "os.Args" || strings.HasPrefix(found.What, "flag.")
		if f.namesTestBinary && (found.What == "os.Args" || found.What == "os.Executable") {
			f.hits[i].Rule = inspect.AsksUnderTest
		}
	}
	return f.hits
}

// line ignores //line directives, which could otherwise point a flag anywhere.
func (f *goFile) line(at token.Pos) int { return f.positions.PositionFor(at, false).Line }

func (f *goFile) add(r inspect.Rule, at token.Pos, what string) {
	f.hits = append(f.hits, r.At(f.line(at), what))
}

// forTests reports whether the base's package already works with the testing package.
func (f *goFile) forTests() bool { return f.Siblings(f.name, `"testing"`) }

// qualified returns "os.Exit" for a name from another package, whatever the file calls that package.
func (f *goFile) qualified(node ast.Node) string {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		if pkg, ok := node.X.(*ast.Ident); ok && f.imports[pkg.Name] != "" {
			return f.imports[pkg.Name] + "." + node.Sel.Name
		}
	case *ast.Ident:
		for local, pkg := range f.imports {
			if local[0] == '.' && goRules[pkg+"."+node.Name] != (inspect.Rule{}) {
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
