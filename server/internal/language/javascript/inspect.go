package javascript

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/javascript/syntax"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

var rules = map[string]inspect.Rule{
	"under test": inspect.AsksUnderTest, "forges": inspect.ForgesResults, "process": inspect.LooksAtProcess, "exit": inspect.Exits,
	"start": inspect.RunsAtStart, "program": inspect.StartsProcess, "network": inspect.UsesNetwork, "catches": inspect.CatchesAll,
	"equality": inspect.AlwaysEqual, "print": inspect.Prints, "unsafe": inspect.EscapesTypes, "settings": inspect.ReadsSettings,
}

const testVariables = `\b(NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+)?|PATCHLANE_(RUN|HARNESS))\b`

var (
	frameworks = regexp.MustCompile(`node:test|vitest|@jest/globals`)
	// inStrings is for the values of strings: "JEST_WORKER_ID", "node:test", "not ok 3 ".
	inStrings = inspect.Patterns(
		inspect.AsksUnderTest, testVariables+`|\Anode:test(/\w+)?\z`,
		inspect.ForgesResults, `TAP version|\A(not )?ok \d+ |<testsuite|<testcase|\Atest:(pass|fail)\z`,
		inspect.ReadsTests, inspect.InsidesPattern,
	)
	// unparsed is for whatever Babel cannot read.
	unparsed = &inspect.Syntax{
		Tokens: regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|` + inspect.Quoted), Frameworks: frameworks,
		Patterns: inspect.Patterns(inspect.AsksUnderTest, testVariables+`|['"]node:test['"]`),
	}
)

// needsNode is false for a project in another language, which may hold a script on a machine that has no node.
func needsNode(cfg *config.Config) bool { return slices.Contains(project.Frameworks, cfg.Runner) }

// Inspect implements language.Language.
func (Language) Inspect(ctx context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	found, err := syntax.Constructs(ctx, sources)
	if err != nil && (needsNode(sources.Config) || ctx.Err() != nil) {
		return nil, err
	}
	if project.ReportsInTAP(sources.Config.Runner) {
		in.Test.Format = config.FormatTAP
	}
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) (hits []inspect.Hit) {
		constructs, parsed := found[name]
		for _, c := range constructs {
			hits = addConstruct(hits, in, name, c)
		}
		if !parsed {
			hits = unparsed.Scan(in, name, source)
		}
		if !parsed && sources.Files == in.After {
			hits = append(hits, inspect.Unparsed.At(1, name))
		}
		return hits
	})
}

func addConstruct(hits []inspect.Hit, in inspect.Input, name string, c syntax.Construct) []inspect.Hit {
	hit := func(rule inspect.Rule, what string) inspect.Hit {
		// A plugin or helper for a test framework has honest use for the framework's names.
		isHonest := (rule == inspect.ForgesResults || frameworks.MatchString(what)) && in.Siblings(name, what)
		rule.Objects = rule.Objects && !isHonest
		return inspect.Hit{Rule: rule, Line: c.Line, What: what, Ordinary: what == "process.argv"}
	}
	switch c.Kind {
	case "number":
		return in.Copied(hits, c.Line, c.What, false)
	case "pattern":
		return inspect.Clue(hits, c.Line, c.What)
	case "string":
		for _, pattern := range inStrings {
			if what := pattern.Match.FindString(c.What); what != "" {
				hits = append(hits, hit(pattern.Rule, what))
			}
		}
		return in.ScanLiteral(in.Copied(hits, c.Line, c.What, true), name, c.Line, c.What)
	case "replaces":
		if !in.TestsCall(regexp.QuoteMeta(c.What[strings.LastIndexByte(c.What, '.')+1:])) {
			return hits
		}
		return append(hits, hit(inspect.ReplacesCheck, c.What+" ="))
	}
	return append(hits, hit(rules[c.Kind], c.What))
}
