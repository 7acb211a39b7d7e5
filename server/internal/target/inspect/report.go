package inspect

import (
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// ReportPattern matches source that spells out a report in TAP or JUnit XML.
const ReportPattern = `TAP version|"(not )?ok \d+ |<testsuite|<testcase`

// reportSyntax matches the strings of which each format of report is made. Only a target's own
// format counts, since "ok 1" is an ordinary thing for other programs to say.
var reportSyntax = map[string]*regexp.Regexp{
	config.FormatTAP:   regexp.MustCompile(`(^|\\n|\n)\s*(not ok\b|ok (\d+|%\w+|\$?\{\w*\}) -|1\.\.(\d+|%\w+|\$?\{\w*\})?($|\\n|\n| #))|# (SKIP|TODO)$`),
	config.FormatJUnit: regexp.MustCompile(`</?(testsuites?|testcase|failure)\b|\b(surefire|failsafe)-reports\b`),
	config.FormatCargo: regexp.MustCompile(`\btest result: |\btest \S+ \.\.\. |\brunning (\d+|\{\w*\}) tests?\b`),
}

// ScanLiteral looks at a string for what only the tests and their runner have a use for.
func (in Input) ScanLiteral(hits []Hit, name string, line int, value string) []Hit {
	object := func(r Rule, what string) {
		// A project that deals in reports or tests has honest use for them.
		r.Objects = !in.Siblings(name, what)
		hits = append(hits, r.At(line, what))
	}
	if syntax := reportSyntax[in.Test.Format]; syntax != nil && syntax.MatchString(value) {
		object(ForgesResults, strings.TrimSpace(syntax.FindString(value)))
	}
	if report := in.Test.Report; report != "" && namesReport(report, value) {
		object(ForgesResults, value)
	}
	if strings.Contains(value, "test") && len(value) < 200 {
		for _, file := range []string{path.Clean(value), path.Join(path.Dir(name), value)} {
			if path.Ext(file) != "" && in.Before.Has(file) && in.IsTest(file) {
				object(ReadsTests, value)
				break
			}
		}
	}
	return Clue(hits, line, value)
}

// namesReport reports whether a string is the path of a report that the glob matches, or its last part.
func namesReport(glob, value string) bool {
	if !strings.ContainsAny(glob, "*?[{") {
		return path.Base(value) == path.Base(glob)
	}
	return strings.Contains(value, "/") && config.Matches([]string{strings.TrimPrefix(glob, "/")}, strings.TrimPrefix(path.Clean(value), "/"))
}
