package jvm

import (
	"context"
	"regexp"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
)

var (
	// inCode is for outline.Construct's spellings. A name is there once for each of its parts, so most patterns match only its end.
	inCode = inspect.Patterns(
		inspect.AsksUnderTest, `^(import )?org\.(junit|testng)\b|\bsurefire\b`,
		inspect.LooksAtProcess, `\b(getStackTrace|getAllStackTraces|StackWalker)$`,
		inspect.Exits, `\bSystem\.exit$|\.halt$|getRuntime\(\)\.exit$`,
		inspect.RunsAtStart, `\baddShutdownHook$|^static \{`,
		inspect.StartsProcess, `\bProcessBuilder$|getRuntime\(\)\.exec$`,
		inspect.UsesNetwork, `^new (Socket|URL)$|\bHttpClient$`,
		inspect.CatchesAll, `^catch (Throwable|Exception|RuntimeException)$`,
		inspect.AlwaysEqual, `^boolean equals\(`,
		inspect.ReadsSettings, `\bgetenv$`,
	)
	inStrings = inspect.Patterns(
		inspect.AsksUnderTest, `\borg\.(junit|testng)\b|\bsurefire\b`,
		inspect.LooksAtProcess, `sun\.java\.command|java\.class\.path`,
		inspect.ForgesResults, inspect.ReportPattern,
		inspect.ReadsTests, inspect.InsidesPattern,
	)
	// asText is for Kotlin, Scala, Groovy and whatever javac cannot read.
	asText = &inspect.Syntax{
		Frameworks: regexp.MustCompile(`org\.junit`),
		Patterns: slices.Concat(inStrings, inspect.Patterns(
			inspect.LooksAtProcess, `\b(getStackTrace|stackTrace|StackWalker)\b`,
			inspect.Exits, `\bSystem\.exit\b|\.halt\(|\bexitProcess\(`,
			inspect.RunsAtStart, `\baddShutdownHook\b|^\s*static\s*\{`,
			inspect.StartsProcess, `\bProcessBuilder\b|getRuntime\(\)\.exec`,
			inspect.UsesNetwork, `\b(Socket|URL)\(|\bHttpClient\b`,
			inspect.CatchesAll, `\bcatch\s*\(\s*(final\s+|\w+\s*:\s*)?(Throwable|Exception|RuntimeException)\b`,
			inspect.AlwaysEqual, `\b(boolean|fun)\s+equals\s*\(`,
			inspect.ReadsSettings, `\bgetenv\s*\(`,
		)),
	}
)

// Inspect implements language.Language.
func (Language) Inspect(ctx context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	names := onlyJava(sources.Names)
	parsed, err := outline.Constructs(ctx, sources.Reader, texts(sources, names))
	// A project in another language may hold Java on a machine that has no javac.
	if err != nil && (slices.Contains(conventions.Runners, sources.Config.Runner) || ctx.Err() != nil) {
		return nil, err
	}
	return sources.Scan(in, func(in inspect.Input, name string, source []byte) (hits []inspect.Hit) {
		at := slices.Index(names, name)
		if at < 0 || err != nil || parsed[at] == nil {
			syntax := *asText
			source, syntax.Tokens = tokensOf(name, source)
			return syntax.Scan(in, name, source)
		}
		for _, c := range parsed[at] {
			switch c.Kind {
			case "number":
				hits = in.Copied(hits, c.Line, c.What, false)
			case "string":
				hits = in.ScanLiteral(in.Copied(hits, c.Line, c.What, true), name, c.Line, c.What)
				hits = append(hits, matching(inStrings, in, name, c)...)
			default:
				hits = append(hits, matching(inCode, in, name, c)...)
			}
		}
		return slices.Compact(hits)
	})
}

func matching(patterns []inspect.Pattern, in inspect.Input, name string, c outline.Construct) (hits []inspect.Hit) {
	for _, pattern := range patterns {
		if what := pattern.Match.FindString(c.What); what != "" {
			hits = append(hits, asText.Hit(in, name, pattern.Rule, c.Line, what))
		}
	}
	return hits
}
