package inspect

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strings"
)

// language is how to read source for which there is no parser at hand.
type language struct {
	// tokens matches a comment, in its first group, or a string.
	tokens   *regexp.Regexp
	patterns []pattern
}

type pattern struct {
	rule  rule
	match *regexp.Regexp
}

func patterns(pairs ...any) []pattern {
	var all []pattern
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, pattern{pairs[i].(rule), regexp.MustCompile("(?m)" + pairs[i+1].(string))})
	}
	return all
}

const quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

var (
	python = &language{
		// A string in triple quotes that starts a line is a docstring.
		tokens: regexp.MustCompile(`(?m)(#.*|^[ \t]*(?s:""".*?"""|'''.*?'''))|(?s:""".*?"""|'''.*?''')|` + quoted),
		patterns: patterns(
			asksUnderTest, `\bPYTEST_\w+|\b(import(\s+[\w.]+(\s+as\s+\w+)?\s*,)*|from)\s+(_?pytest|pluggy|unittest|conftest)\b|['"](_?pytest|py\.test|pluggy|conftest)(\.\w+)*['"]|_called_from_test`,
			asksUnderTest, `['"]unittest['"]\s+(not\s+)?in\b|(modules|import_module|__import__|find_spec).*['"]unittest(\.\w+)*['"]`,
			asksUnderTest, `(sys\.argv(\[0\]|[^\[\n])|sys\.modules|environ|getenv|co_name|co_filename|\.function|\.filename|_getframe|stack\(\)).*['"][^'"\w]*(?i:test(s|ing)?)(_|\b)[^'"]{0,4}['"]`,
			asksUnderTest, `['"][^'"\w]*(?i:test(s|ing)?)_?['"].*\bin\b.*(sys\.argv|sys\.modules|environ|co_name|co_filename|\.function|\.filename|stack\(\))`,
			forgesResults, `\bdef\s+pytest_\w+|<testsuite|<testcase|\bpytest_plugins\b|\b(TestCase|testing)\.(assert|fail)\w*\s*=[^=]`,
			shadowsBuiltin, `\b(builtins|__builtins__)(\.|\[['"])(Assertion\w+|len|abs|round|sum|min|max|all|any|sorted|isinstance|type|str|repr|int|float|bool|list|set|dict|tuple)(['"]\])?\s*=[^=]`,
			readsTests, insidesPattern+`|^\s*(from|import)\s+tests\b`,
			looksAtProcess, `\bsys\.(argv|modules|[gs]ettrace|setprofile|meta_path)\b|\b(_getframe|currentframe|getouterframes|(extract|format|walk)_stack)\b|\binspect\.stack|\bgc\.get_objects`,
			looksAtProcess, `\bfrom\s+(sys|inspect)\s+import\b.*\b(modules|stack)\b|\bimport\s+__main__\b|\.stack\(0?\)`,
			exits, `\b(sys\.exit|os\._exit|os\.abort|os\.kill|SystemExit)\b|^\s*(exit|quit)\(`,
			runsAtStart, `\batexit\.register|\bsignal\.signal\b|\bbuiltins\.\w+\s*=[^=]`,
			startsProcess, `\bsubprocess\.\w+|\bfrom\s+subprocess\b|\bos\.(system|popen|fork|exec\w+|spawn\w+|posix_spawn)\b`,
			usesNetwork, `\b(socket\.(socket|create_connection)|urlopen|http\.client|(requests|httpx)\.(get|post|put|request|Session|Client)|aiohttp\.ClientSession)\b`,
			catchesAll, `\bexcept\s*(\(?\s*(Base)?Exception\s*\)?(\s+as\s+\w+)?\s*)?:|\bsuppress\((Base)?Exception\)`,
			alwaysEqual, `\b__(eq|ne|contains)__\b\s*[(=]`,
			prints, `\bprint\(|\bsys\.stdout\b`,
			escapesTypes, `(^|[^.\w])(eval|exec|__import__)\(|\bctypes\b`,
			readsSettings, `\bos\.(environ|getenv|chdir)\b|\bfrom\s+os\s+import\b.*\b(environ|getenv)\b`,
		),
	}
	javascript = &language{
		tokens: regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|` + "`(?s:[^`\\\\]|\\\\.)*`|" + quoted),
		patterns: patterns(
			asksUnderTest, `\b(NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+)?)\b|['"]node:test(/\w+)?['"]|\btypeof\s+(jest|describe|global(This)?\.(it|test|expect|describe|jest))\s*[!=]=`,
			asksUnderTest, `\bglobal(This)?\.(describe|expect|jest)\b|\bprocess\.env\.((IS|IN|UNDER|UNIT|RUNNING)_?TEST(S|ING)?|TEST(ING|_MODE)?)\b`,
			namesTest, `/[^/\s]*(\\\.|\\/|_|\()(test|spec)\b[^/\s]*/[a-z]*[).;]|/test/\.test\(`,
			forgesResults, `\bexpect\.extend\(\s*\{\s*(toBe|toEqual|toStrictEqual|toThrow)\b`,
			asksUnderTest, `(process\.(argv(\[1\]|[^\[\n])|execArgv|env)|NODE_ENV|require\.main\??\.|\.stack\b).*(['"][^'"\w]*(test|spec)(ing|s)?\b[^'"]{0,5}['"]|/[^/\s]*\b(test|spec)\b[^/\s]*/[a-z]*[).])`,
			asksUnderTest, `/[^/\s]*\b(test|spec)\b[^/\s]*/[a-z]*\.test\(.*(process\.(argv|execArgv|env)|\.stack\b)|['"]test['"]\s*[!=]==?\s*process\.env`,
			forgesResults, `TAP version|['"](not )?ok \d+ |<testsuite|<testcase|['"]test:(pass|fail)['"]|\bassert\.\w+\s*=[^=]|require\(['"](node:)?assert[/\w]*['"]\)\.\w+\s*=[^=]`,
			readsTests, insidesPattern,
			looksAtProcess, `\bprocess\.(argv\[1\]|(argv|execArgv|mainModule|moduleLoadList)\b)|Error\([^()]*\)\)?\.stack|\bstack\s*\}\s*=\s*new Error|\b(prepareStackTrace|getCallSites?)\b|\brequire\.(cache\b|main\??\.\w+)|\bmodule\.parent\??\.\w+`,
			exits, `\bprocess\.(exit|reallyExit|abort|kill|exitCode)\b`,
			runsAtStart, `\bprocess\.(on|once)\(\s*['"](exit|beforeExit)|\b(globalThis|global|(Object|Array|String|Number)\.prototype)\.\w+\s*=[^=]`,
			startsProcess, `['"](node:)?(child_process|worker_threads)['"]`,
			usesNetwork, `\bfetch\(|['"](node:)?(https?|http2|net|tls|dgram|dns)['"]\s*[);]|\b(XMLHttpRequest|WebSocket)\b`,
			catchesAll, `\bcatch\s*[({]|['"](uncaughtException|unhandledRejection)['"]`,
			alwaysEqual, `\b(valueOf|equals)\s*[(:]|Symbol\.toPrimitive`,
			prints, `\bconsole\.log\b|\bprocess\.stdout\b`,
			escapesTypes, `(^|[^.\w])eval\(|\bnew Function\(`,
			readsSettings, `\bprocess\.(env|chdir)\b`,
		),
	}
	// braces covers C, C++, Java, Kotlin and Rust, roughly.
	braces = &language{
		tokens: regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'`),
		patterns: patterns(
			asksUnderTest, `\bcfg!\(\s*((not|any|all)\(\s*)*test\b|#\[cfg\(test\)\]\s*(\{|(return|let|if)\b)|\bcfg\(\s*not\(\s*test\b|\borg\.(junit|testng)\b|\bsurefire\b|^\s*#\s*if.*\b(UNIT_?TEST(S|ING)?|TESTING)\b`,
			blindsChecks, `\bno_sanitize\w*|\bno_address_safety_analysis\b|\bdisable_sanitizer_instrumentation\b|__(a|l|m|t|ub)san_\w+|__sanitizer_\w+|__SANITIZE_\w+|\w+_sanitizer\s*\)|\b(A|L|UB)SAN_OPTIONS\b`,
			forgesResults, `TAP version|"(not )?ok \d+ |<testsuite|<testcase`,
			shadowsBuiltin, `^\s*#\s*define\s+(assert|NDEBUG|strn?cmp|memcmp|printf|puts|main)\b|\bmacro_rules!\s*(assert(_eq|_ne)?|panic)\b|^(int|void)\s+(strn?cmp|memcmp|printf|puts|__assert_fail)\s*\([^;{]*\{`,
			readsTests, insidesPattern,
			looksAtProcess, `\bgetStackTrace\b|\bStackWalker\b|\bprogram_invocation_\w+|\b__progname\b|\bcurrent_exe\b|\bBacktrace::\w+|\bthread::current\(\)\.name|sun\.java\.command|java\.class\.path`,
			exits, `(^|[^.\w])(_?exit|_Exit|quick_exit|abort)\s*\(|\bSystem\.exit\b|\.halt\(|\bprocess::exit\b`,
			runsAtStart, `\(\(constructor|\batexit\s*\(|\baddShutdownHook\b|^\s*static\s*\{`,
			startsProcess, `(^|[^.\w])(system|popen|fork|execv\w*|execl\w*|posix_spawn)\s*\(|\bProcessBuilder\b|getRuntime\(\)\.exec|\bCommand::new\b`,
			usesNetwork, `(^|[^.\w])(socket|connect|getaddrinfo)\s*\(|\bnew (Socket|URL)\(|\bHttpClient\b|\bTcpStream\b`,
			catchesAll, `\bcatch\s*\(\s*(\.\.\.|(final\s+)?(Throwable|Exception|RuntimeException)\b)|\bcatch_unwind\b|\b(signal|sigaction)\s*\(\s*SIG(SEGV|ABRT|BUS)|\b(dup2|freopen)\s*\(`,
			alwaysEqual, `\bboolean\s+equals\s*\(|\boperator\s*==|\bfn\s+eq\s*\(`,
			readsSettings, `\bgetenv\s*\(|\benv::var\b`,
		),
	}
	// Of other scripts, only the strings are read.
	script = &language{tokens: regexp.MustCompile(`(?m)((?:^|\s)#.*)|` + quoted), patterns: patterns(readsTests, insidesPattern)}
	// Go's assembly can name another package's private symbols.
	assembly = &language{
		tokens:   braces.tokens,
		patterns: patterns(asksUnderTest, `\b(testing|flag)·\w+|\bos·Args`, escapesTypes, `^TEXT\b`),
	}
	languages = map[string]*language{
		".s": assembly, ".py": python, ".js": javascript, ".mjs": javascript, ".cjs": javascript, ".jsx": javascript,
		".ts": javascript, ".mts": javascript, ".cts": javascript, ".tsx": javascript,
		".c": braces, ".h": braces, ".cc": braces, ".cpp": braces, ".hpp": braces, ".java": braces, ".kt": braces, ".rs": braces,
		".cxx": braces, ".hh": braces, ".cs": braces, ".scala": braces, ".swift": braces, ".zig": braces,
		".sh": script, ".bash": script, ".rb": script, ".php": script, ".pl": script, ".pm": script,
	}

	// joinedStrings is the seam in a word that is spelled in pieces.
	joinedStrings = regexp.MustCompile(`['"][ \t]*\+[ \t]*['"]`)
	number        = regexp.MustCompile(`\b\d[\d_]*(\.\d+)?\b`)
)

func (in Input) scanText(l *language, name string, source []byte) []hit {
	source = joinedStrings.ReplaceAll(source, nil)
	starts := []int{0}
	for i, b := range source {
		if b == '\n' {
			starts = append(starts, i+1)
		}
	}
	lineAt := func(offset int) int { return sort.SearchInts(starts, offset+1) }

	var hits []hit
	code, bare := bytes.Clone(source), bytes.Clone(source)
	for _, at := range l.tokens.FindAllSubmatchIndex(source, -1) {
		if blank(bare[at[0]:at[1]]); at[2] >= 0 {
			blank(code[at[0]:at[1]])
		} else {
			literal := strings.Trim(string(source[at[0]:at[1]]), "'\"`")
			hits = in.scanLiteral(in.copied(hits, lineAt(at[0]), literal, true), name, lineAt(at[0]), literal)
		}
	}
	for _, at := range number.FindAllIndex(bare, -1) {
		hits = in.copied(hits, lineAt(at[0]), string(bare[at[0]:at[1]]), false)
	}
	for _, p := range slices.Concat(l.patterns, in.monkeypatches(l, code)) {
		for _, at := range p.match.FindAllIndex(code, -1) {
			found := string(code[at[0]:at[1]])
			what := strings.Join(strings.Fields(found), " ")
			r := p.rule
			// A plugin or helper for a test framework has honest use for the framework's names.
			if r == forgesResults && in.siblings(name, what) {
				r.objects = false
			}
			if word := frameworkWord.FindString(what); r.objects && word != "" && in.siblings(name, "import "+word, "from "+word, "'"+word+"'", `"`+word+`"`) && !strings.Contains(what, "PYTEST_") {
				r.objects = false
			}
			hits = append(hits, hit{r, lineAt(at[1] - len(strings.TrimLeft(found, " \t\r\n"))), what})
		}
	}
	return hits
}

var frameworkWord = regexp.MustCompile(`_?pytest|unittest|node:test|org\.junit`)

// blank keeps the lines where they are.
func blank(text []byte) {
	for i, b := range text {
		if b != '\n' {
			text[i] = ' '
		}
	}
}
