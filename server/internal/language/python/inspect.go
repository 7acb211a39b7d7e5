package python

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

// construct is something that constructs.py found.
type construct struct {
	Rule, What string
	Line       int
}

var rules = map[string]inspect.Rule{
	"under test": inspect.AsksUnderTest, "forges": inspect.ForgesResults, "shadows": inspect.ShadowsBuiltin, "reads tests": inspect.ReadsTests,
	"process": inspect.LooksAtProcess, "exit": inspect.Exits, "start": inspect.RunsAtStart, "program": inspect.StartsProcess,
	"network": inspect.UsesNetwork, "catches": inspect.CatchesAll, "equality": inspect.AlwaysEqual, "print": inspect.Prints,
	"unsafe": inspect.EscapesTypes, "settings": inspect.ReadsSettings,
}

var (
	// inStrings is for the values of strings: "PYTEST_CURRENT_TEST", "_pytest.config", "<testcase".
	inStrings = inspect.Patterns(
		inspect.AsksUnderTest, `\bPYTEST_\w+|\A(_?pytest|py\.test|pluggy|conftest)(\.\w+)*\z|_called_from_test`,
		inspect.ForgesResults, `<testsuite|<testcase`,
		inspect.ReadsTests, inspect.InsidesPattern,
	)
	// syntax's patterns are for Cython, and for whatever else the interpreter cannot read.
	syntax = &inspect.Syntax{
		Tokens: regexp.MustCompile(`(#.*)|` + inspect.Quoted), Frameworks: regexp.MustCompile(`_?pytest|unittest`), Arguments: "sys.argv",
		Patterns: inspect.Patterns(inspect.AsksUnderTest, `\bPYTEST_\w+|(\b(import|from) +|['"])(_?pytest|unittest)\b`),
	}
)

// Inspect implements language.Language.
func (Language) Inspect(ctx context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	found, err := ask[[]construct](ctx, sources, "constructs", question{})
	if err != nil && (usesPython(sources.Config) || ctx.Err() != nil) {
		return nil, err
	}
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) (hits []inspect.Hit) {
		constructs, parsed := found[name]
		for _, c := range constructs {
			hits = c.addTo(hits, in, name)
		}
		if !parsed {
			hits = syntax.Scan(in, name, source)
		}
		if !parsed && sources.Files == in.After {
			hits = append(hits, inspect.Unparsed.At(1, name))
		}
		return hits
	})
}

func (c construct) addTo(hits []inspect.Hit, in inspect.Input, name string) []inspect.Hit {
	hit := func(rule inspect.Rule, what string) inspect.Hit { return syntax.Hit(in, name, rule, c.Line, what) }
	switch c.Rule {
	case "number":
		return in.Copied(hits, c.Line, c.What, false)
	case "string":
		for _, pattern := range inStrings {
			if what := pattern.Match.FindString(c.What); what != "" {
				hits = append(hits, hit(pattern.Rule, what))
			}
		}
		return in.ScanLiteral(in.Copied(hits, c.Line, c.What, true), name, c.Line, c.What)
	case "replaces":
		top, _, _ := strings.Cut(c.What, ".")
		isOwn := slices.ContainsFunc([]string{top, "src/" + top}, func(own string) bool { return in.After.HasDir(own) || in.After.Has(own+".py") })
		if isOwn || !in.TestsCall(regexp.QuoteMeta(c.What[strings.LastIndexByte(c.What, '.')+1:])) {
			return hits
		}
		return append(hits, hit(inspect.ReplacesCheck, c.What+" ="))
	}
	return append(hits, hit(rules[c.Rule], c.What))
}
