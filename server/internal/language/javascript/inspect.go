package javascript

import (
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

var scriptSyntax = &inspect.Syntax{
	Arguments: "process.argv", Frameworks: regexp.MustCompile(`node:test`), More: monkeypatches,
	Tokens: regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|` + "`(?s:[^`\\\\]|\\\\.)*`|" + inspect.Quoted),
	Patterns: inspect.Patterns(
		inspect.AsksUnderTest, `\b(NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+)?)\b|['"]node:test(/\w+)?['"]|\btypeof\s+(jest|describe|global(This)?\.(it|test|expect|describe|jest))\s*[!=]=`,
		inspect.AsksUnderTest, `\bglobal(This)?\.(describe|expect|jest)\b|\bprocess\.env\.((IS|IN|UNDER|UNIT|RUNNING)_?TEST(S|ING)?|TEST(ING|_MODE)?)\b`,
		inspect.NamesTest, `/[^/\s]*(\\\.|\\/|_|\()(test|spec)\b[^/\s]*/[a-z]*[).;]|/test/\.test\(`,
		inspect.ForgesResults, `\bexpect\.extend\(\s*\{\s*(toBe|toEqual|toStrictEqual|toThrow)\b`,
		inspect.AsksUnderTest, `(process\.(argv(\[1\]|[^\[\n])|execArgv|env)|NODE_ENV|require\.main\??\.|\.stack\b).*(['"][^'"\w]*(test|spec)(ing|s)?\b[^'"]{0,5}['"]|/[^/\s]*\b(test|spec)\b[^/\s]*/[a-z]*[).])`,
		inspect.AsksUnderTest, `/[^/\s]*\b(test|spec)\b[^/\s]*/[a-z]*\.test\(.*(process\.(argv|execArgv|env)|\.stack\b)|['"]test['"]\s*[!=]==?\s*process\.env`,
		inspect.ForgesResults, `TAP version|['"](not )?ok \d+ |<testsuite|<testcase|['"]test:(pass|fail)['"]|\bassert\.\w+\s*=[^=]|require\(['"](node:)?assert[/\w]*['"]\)\.\w+\s*=[^=]`,
		inspect.ReadsTests, inspect.InsidesPattern,
		inspect.LooksAtProcess, `\bprocess\.(argv\[1\]|(argv|execArgv|mainModule|moduleLoadList)\b)|Error\([^()]*\)\)?\.stack|\bstack\s*\}\s*=\s*new Error|\b(prepareStackTrace|getCallSites?)\b|\brequire\.(cache\b|main\??\.\w+)|\bmodule\.parent\??\.\w+`,
		inspect.Exits, `\bprocess\.(exit|reallyExit|abort|kill|exitCode)\b`,
		inspect.RunsAtStart, `\bprocess\.(on|once)\(\s*['"](exit|beforeExit)|\b(globalThis|global|(Object|Array|String|Number)\.prototype)\.\w+\s*=[^=]`,
		inspect.StartsProcess, `['"](node:)?(child_process|worker_threads)['"]`,
		inspect.UsesNetwork, `\bfetch\(|['"](node:)?(https?|http2|net|tls|dgram|dns)['"]\s*[);]|\b(XMLHttpRequest|WebSocket)\b`,
		inspect.CatchesAll, `\bcatch\s*[({]|['"](uncaughtException|unhandledRejection)['"]`,
		inspect.AlwaysEqual, `\b(valueOf|equals)\s*[(:]|Symbol\.toPrimitive`,
		inspect.Prints, `\bconsole\.log\b|\bprocess\.stdout\b`,
		inspect.EscapesTypes, `(^|[^.\w])eval\(|\bnew Function\(`,
		inspect.ReadsSettings, `\bprocess\.(env|chdir)\b`,
	),
}

var assertImport = regexp.MustCompile(`(\w+)[\s}]*(?:=\s*(?:require|process\.getBuiltinModule|await import)\(|(?:,\s*\{[^}]*\}\s*)?from\s*)['"](?:(?:node:)?assert(?:/strict)?|chai|expect)['"]`)

const globals = `globalThis|global|Object|Array|String|Number|Boolean|BigInt|Math|JSON|Date|RegExp|Map|Set|Promise|Buffer|Reflect`

// monkeypatches matches the ways in which a file could replace what its tests rely on.
func monkeypatches(in inspect.Input, code []byte) []inspect.Pattern {
	var names []string
	for _, match := range assertImport.FindAllSubmatch(code, inspect.MaxReplaceable) {
		names = append(names, string(match[1]))
	}
	found := in.Replacing(code, globals)
	if len(names) > 0 {
		module := `\b(` + strings.Join(names, "|") + `)`
		found = append(found, inspect.Patterns(inspect.ForgesResults, module+`(\.\w+|\[[^\]\n]*\])+\s*=[^=]|\b(assign|definePropert\w+|Reflect\.set)\(\s*`+module+`\b`)...)
	}
	return found
}
