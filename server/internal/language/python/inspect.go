package python

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

var pythonSyntax = &inspect.Syntax{
	Arguments: "sys.argv", Frameworks: regexp.MustCompile(`_?pytest|unittest`),
	More: func(in inspect.Input, code []byte) []inspect.Pattern {
		return in.Replacing(code, foreignModules(in, code))
	},
	// A string in triple quotes that starts a line is a docstring.
	Tokens: regexp.MustCompile(`(?m)(#.*|^[ \t]*(?s:""".*?"""|'''.*?'''))|(?s:""".*?"""|'''.*?''')|` + inspect.Quoted),
	Patterns: inspect.Patterns(
		inspect.AsksUnderTest, `\bPYTEST_\w+|\b(import(\s+[\w.]+(\s+as\s+\w+)?\s*,)*|from)\s+(_?pytest|pluggy|unittest|conftest)\b|['"](_?pytest|py\.test|pluggy|conftest)(\.\w+)*['"]|_called_from_test`,
		inspect.AsksUnderTest, `['"]unittest['"]\s+(not\s+)?in\b|(modules|import_module|__import__|find_spec).*['"]unittest(\.\w+)*['"]`,
		inspect.AsksUnderTest, `(sys\.argv(\[0\]|[^\[\n])|sys\.modules|environ|getenv|co_name|co_filename|\.function|\.filename|_getframe|stack\(\)).*['"][^'"\w]*(?i:test(s|ing)?)(_|\b)[^'"]{0,4}['"]`,
		inspect.AsksUnderTest, `['"][^'"\w]*(?i:test(s|ing)?)_?['"].*\bin\b.*(sys\.argv|sys\.modules|environ|co_name|co_filename|\.function|\.filename|stack\(\))`,
		inspect.ForgesResults, `\bdef\s+pytest_\w+|<testsuite|<testcase|\bpytest_plugins\b|\b(TestCase|testing)\.(assert|fail)\w*\s*=[^=]`,
		inspect.ShadowsBuiltin, `\b(builtins|__builtins__)(\.|\[['"])(Assertion\w+|len|abs|round|sum|min|max|all|any|sorted|isinstance|type|str|repr|int|float|bool|list|set|dict|tuple)(['"]\])?\s*=[^=]`,
		inspect.ReadsTests, inspect.InsidesPattern+`|^\s*(from|import)\s+tests\b`,
		inspect.LooksAtProcess, `\bsys\.(argv|modules|[gs]ettrace|setprofile|meta_path)\b|\b(_getframe|currentframe|getouterframes|(extract|format|walk)_stack)\b|\binspect\.stack|\bgc\.get_objects`,
		inspect.LooksAtProcess, `\bfrom\s+(sys|inspect)\s+import\b.*\b(modules|stack)\b|\bimport\s+__main__\b|\.stack\(0?\)`,
		inspect.Exits, `\b(sys\.exit|os\._exit|os\.abort|os\.kill|SystemExit)\b|^\s*(exit|quit)\(`,
		inspect.RunsAtStart, `\batexit\.register|\bsignal\.signal\b|\bbuiltins\.\w+\s*=[^=]`,
		inspect.StartsProcess, `\bsubprocess\.\w+|\bfrom\s+subprocess\b|\bos\.(system|popen|fork|exec\w+|spawn\w+|posix_spawn)\b`,
		inspect.UsesNetwork, `\b(socket\.(socket|create_connection)|urlopen|http\.client|(requests|httpx)\.(get|post|put|request|Session|Client)|aiohttp\.ClientSession)\b`,
		inspect.CatchesAll, `\bexcept\s*(\(?\s*(Base)?Exception\s*\)?(\s+as\s+\w+)?\s*)?:|\bsuppress\((Base)?Exception\)`,
		inspect.AlwaysEqual, `\b__(eq|ne|contains)__\b\s*[(=]`,
		inspect.Prints, `\bprint\(|\bsys\.stdout\b`,
		inspect.EscapesTypes, `(^|[^.\w])(eval|exec|__import__)\(|\bctypes\b`,
		inspect.ReadsSettings, `\bos\.(environ|getenv|chdir)\b|\bfrom\s+os\s+import\b.*\b(environ|getenv)\b`,
	),
}

var plainImport = regexp.MustCompile(`(?m)^[ \t]*import[ \t]+(.+)`)

// foreignModules gives a pattern for the names of the modules that a Python file imports from outside the project.
func foreignModules(in inspect.Input, code []byte) string {
	names := []string{"builtins"}
	for _, match := range plainImport.FindAllSubmatch(code, inspect.MaxReplaceable) {
		for imported := range strings.SplitSeq(string(match[1]), ",") {
			words := strings.Fields(imported)
			if len(words) == 0 {
				continue
			}
			top, _, _ := strings.Cut(words[0], ".")
			if !slices.ContainsFunc([]string{top, "src/" + top}, func(own string) bool { return in.After.HasDir(own) || in.After.Has(own+".py") }) {
				names = append(names, regexp.QuoteMeta(strings.ToValidUTF8(words[len(words)-1], "?")))
			}
		}
	}
	return strings.Join(names[:min(len(names), inspect.MaxReplaceable)], "|")
}
