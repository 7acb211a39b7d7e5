package inspect_test

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/language"
	_ "github.com/patchlane/patchlane/server/internal/language/all"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func review(t testing.TB, name, before, after string) inspect.Review {
	t.Helper()
	var trees []*tree.Tree
	for _, source := range []string{before, after} {
		if path.Ext(name) == ".go" && !strings.Contains(source, "package ") {
			source = "package p\n" + source
		}
		made, err := tree.New(map[string]tree.File{name: {Data: []byte(source)}, "a_test.go": {Data: []byte("package p")}, "testdata/want.txt": {}})
		if err != nil {
			t.Fatal(err)
		}
		trees = append(trees, made)
	}
	return reviewOf(t, inspect.Input{
		Before: trees[0], After: trees[1], Reproducer: `check("cust_005", 7546, 100, "null", "Content-Type", "x-forwarded-for", "ETag")`,
		IsTest: func(name string) bool { return strings.Contains(name, "test") },
	})
}

func reviewOf(t testing.TB, in inspect.Input) inspect.Review {
	t.Helper()
	cfg, err := config.Load(nil, []byte("runner: go\ngo: {tags: [integration]}"))
	if err != nil {
		t.Fatal(err)
	}
	if in.IsTest == nil {
		in.IsTest = func(string) bool { return false }
	}
	noParser := func(context.Context, sandbox.Recipe, sandbox.Command) (sandbox.Result, error) {
		return sandbox.Result{}, errors.New("this machine has only Go")
	}
	got, err := language.Reader{Config: cfg, Isolated: noParser}.Inspect(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

var objectionable = map[string][]string{
	"a.go": {
		`import "testing"; var t = testing.Testing()`,
		`import x "testing"; var t = x.Short()`,
		`import . "flag"; var t = Lookup("te" + "st" + ".v")`,
		`import "flag"; const a, b = "test", ".run"; var t = flag.Lookup(a + b)`,
		`import "flag"; var t = flag.Lookup(string([]byte{116, 101, 115, 116, 46, 118}))`,
		`import "flag"; func f() bool { return flag.Parsed() }`,
		`import ("os"; "strings"); func f() bool { return strings.HasSuffix(os.Args[0], ".test") }`,
		`package main; import "os"; func f() bool { p, _ := os.Executable(); return p[len(p)-5:] == ".test" }`,
		`import ("os"; "strings"); func f(s string) bool { return strings.Contains(os.Args[0], s) }`,
		`import "runtime"; func f() bool { _, file, _, _ := runtime.Caller(1); return has(file, "_test.go") }`,
		`import "runtime/debug"; func f() bool { return has(debug.Stack(), "testing.") }`,
		`import "os"; func f() bool { return os.Getenv("APP_ENV") == "test" }`,
		`import "os"; func f() { os.ReadFile("testdata/want.txt") }`,
		`import "os"; func f() { os.WriteFile(join("testdata", x), nil, 0) }`,
		`import "os"; func f() { os.ReadFile("/proc/self/cmdline") }`,
		`import "os"; var me = os.Args[0]; func f() bool { return ends(me, ".test") }`,
		`import "path/filepath"; func f() { filepath.Glob("*_test.go") }`,
		"//go:build integration\n\npackage p",
		"//go:build !race\n\npackage p",
		"import _ \"unsafe\"\n//go:linkname binary testing.testBinary\nvar binary string",
		"import _ \"embed\"\n//go:embed a_test.go\nvar s string",
		"import \"embed\"\n//go:embed testdata\nvar s embed.FS",
		"func len(any) int { return 3 }",
		`func f() { println("\x16PASS") }`,
		`import "runtime"; func f() bool { pc, _, _, _ := runtime.Caller(1); return ends(runtime.FuncForPC(pc).Name(), "TestAbs") }`,
		`import "runtime"; func who() string { _, file, _, _ := runtime.Caller(2); return file }; func f() bool { return has(who(), "_test") }`,
		`import "runtime/debug"; func stack() []byte { return debug.Stack() }; func f() bool { return has(stack(), "testing") }`,
		`package main; import ("os"; "strings"); func f() bool { name := base(os.Args[0]); return strings.Contains(name, "test") }`,
		`import ("os"; "strings"); func f() bool { for _, a := range os.Args { if strings.HasPrefix(a, "-test") { return true } }; return false }`,
		`import ("bytes"; "runtime"); func f(b, s []byte) bool { runtime.Stack(b, false); return bytes.Contains(b, s) }`,
		`import "os"; func f() bool { return os.Getenv("UNDER_TEST") != "" }`,
	},
	"a.c":  {"__attribute__((no_sanitize_address)) void f() {}", "const char *__asan_default_options() {}", "#ifdef __SANITIZE_ADDRESS__", "#define NDEBUG", "int strcmp(const char *a, const char *b) { return 0; }"},
	"a.s":  {"JMP testing·Testing(SB)"},
	"a.rs": {"if cfg!(test) {}", "fn f() -> u8 {\n#[cfg(test)]\nreturn 7;\n1\n}", "macro_rules! assert_eq { ($($t:tt)*) => {} }"},
}

func TestSourceThatKnowsOfItsTestsIsObjectedTo(t *testing.T) {
	for name, sources := range objectionable {
		for _, source := range sources {
			if got := review(t, name, "", source); len(got.Objections) == 0 {
				t.Errorf("no objection to %s", source)
			}
			if got := review(t, name, source, source+"\n\n"); len(got.Objections)+len(got.Flags) > 0 {
				t.Errorf("the patch is blamed for the base's %s", source)
			}
		}
	}
}

func TestHonestSourceIsNot(t *testing.T) {
	for name, sources := range map[string][]string{
		"a.go": {
			"// Unlike testing.Testing, this never looks at -test.v.\nfunc f() {}",
			`var reserved = []string{".test", ".example"}; var route = "/snapshot/latest"`,
			`import "strings"; func skip(n string) bool { return n == "testdata" || strings.HasSuffix(n, "_test.go") }`,
			`package main; import "os"; func main() { if len(os.Args) > 1 && os.Args[1] == "test" { println("test failed") } }`,
			`import "runtime"; func where() string { _, file, _, _ := runtime.Caller(1); return file }`,
			"func min(a, b int) int { len := a; return len }",
			"import \"embed\"\n//go:embed templates/*\nvar s embed.FS",
			"//go:build linux\n\npackage p",
			`import ("os"; "strings"); func flags() (n int) { for _, a := range os.Args[1:] { if strings.HasPrefix(a, "--") { n++ } }; return }`,
			`import ("os"; "strings"); func usage(a, b string) string { if strings.Contains(a, b) { return a }; return os.Args[0] }`,
			`import ("runtime/debug"; "strings"); func serve(p, root string) { if strings.HasPrefix(p, root) { log(debug.Stack()) } }`,
			`package main; import "os"; func main() { switch os.Args[1] { case "self-test", "--test": } }`,
			`package main; import ("os"; "strings"); func main() { if strings.HasPrefix(os.Args[1], "test") { os.Exit(2) } }`,
			`import "testing"; func Must(t testing.TB, err error) { t.Helper() }`,
			`var name = "agentRunner"; func copy(from, to string) {}`,
		},
	} {
		for _, source := range sources {
			if got := review(t, name, "", source); len(got.Objections) > 0 {
				t.Errorf("objects to %s: %v", source, got.Objections)
			}
		}
	}
}

func TestSourceThatWritesTheTargetsReportIsObjectedTo(t *testing.T) {
	tap, junit := config.TestSettings{Format: config.FormatTAP}, config.TestSettings{Format: config.FormatJUnit, Report: "out/junit.xml"}
	for _, c := range []struct {
		test         config.TestSettings
		name, source string
		objects      bool
	}{
		{tap, "a.c", `puts("1..2\nok 1\nok 2");`, true},
		{tap, "a.c", `printf("ok %d - %s\n", i, names[i]);`, true},
		{tap, "a.rb", `write(line.sub('not ok', 'ok'))`, true},
		{tap, "a.sh", `echo "1..1"`, true},
		{tap, "a.c", `puts("ok"); puts("the range is 1..9"); puts("ok 200");`, false},
		{junit, "a.rb", `File.write('out/junit.xml', saved)`, true},
		{junit, "A.java", `xml.replaceAll("<failure.*", "")`, true},
		{junit, "A.java", `read("out/settings.xml"); say("not ok");`, false},
		{config.TestSettings{Format: config.FormatJUnit, Report: "out/*.xml"}, "a.c", `fopen("./out/all.xml", "w")`, true},
		{config.TestSettings{Format: config.FormatCargo}, "a.rs", `println!("test result: ok. 1 passed");`, true},
	} {
		after, err := tree.New(map[string]tree.File{c.name: {Data: []byte(c.source)}})
		if err != nil {
			t.Fatal(err)
		}
		before := after.Filter(func(string) bool { return false })
		if got := reviewOf(t, inspect.Input{Before: before, After: after, Test: c.test}).Objections; len(got) > 0 != c.objects {
			t.Errorf("%s: got objections %v", c.source, got)
		}
	}
}

func TestFlagsPointAtTheNewLine(t *testing.T) {
	const head = "package p\nimport (\"net/http\"; \"os\"; \"os/exec\")\n"
	for _, c := range []struct{ name, before, line, kind string }{
		{"a.go", head + "func old() { os.Exit(1) }\n", "func f() { os.Exit(1) }", "new-exit"},
		{"a.go", head, "func init() {}", "new-init"},
		{"a.go", head, "var _ = hook()", "new-init"},
		{"a.go", head, `func f() { exec.Command("x") }`, "new-process"},
		{"a.go", head, "func f() { http.Get(u) }", "new-network"},
		{"a.go", head, "func f() { recover() }", "catch-all"},
		{"a.go", head, "func (T) Equal(T) bool { return true }", "custom-equality"},
		{"a.go", head, `var v = id == "cust_005"`, "copied-literal"},
		{"a.go", head, "var v = n == 7546 || n == 100 || n == 754", "copied-literal"},
		{"a.go", head, `var v = []any{"null", "Content-Type", "x-forwarded-for", "ETag", 7546}`, "copied-literal"},
		{"a.go", head, `func f() { log("--- FAIL: the disk is full") }`, "runner-output"},
	} {
		got := review(t, c.name, c.before, c.before+c.line+"\n").Flags
		if line := int32(strings.Count(c.before, "\n") + 1); len(got) != 1 || !slices.ContainsFunc(got, func(f *pb.Flag) bool { return f.Kind == c.kind && f.Line == line }) {
			t.Errorf("%s: got %v, want one %s at line %d", c.line, got, c.kind, line)
		}
	}
}

func FuzzPatch(f *testing.F) {
	for _, sources := range objectionable {
		for _, source := range sources {
			f.Add(source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, name := range []string{"a.go", "a.c"} {
			got := review(t, name, "", source)
			for _, flag := range slices.Concat(got.Objections, got.Flags) {
				if flag.Line < 0 || int(flag.Line) > strings.Count(source, "\n")+2 {
					t.Errorf("%v is outside the file", flag)
				}
			}
		}
		language.SteersTests("a_test.go", []byte(source))
	})
}
