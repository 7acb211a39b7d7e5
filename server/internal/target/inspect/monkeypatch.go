package inspect

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Python and JavaScript let source replace the functions with which tests check it. One that is
// disarmed only for the reproducer's values, or that no canary calls, would get past the canaries.

var (
	assertImport = regexp.MustCompile(`(\w+)[\s}]*(?:=\s*(?:require|process\.getBuiltinModule|await import)\(|(?:,\s*\{[^}]*\}\s*)?from\s*)['"](?:(?:node:)?assert(?:/strict)?|chai|expect)['"]`)
	pythonImport = regexp.MustCompile(`(?m)^[ \t]*import[ \t]+(.+)`)
)

const (
	javascriptGlobals = `globalThis|global|Object|Array|String|Number|Boolean|BigInt|Math|JSON|Date|RegExp|Map|Set|Promise|Buffer|Reflect`
	// maxReplaceable bounds the names that one file can add to a pattern.
	maxReplaceable = 50
)

// monkeypatches matches the ways in which this file could replace what its tests rely on.
func (in Input) monkeypatches(l *language, code []byte) []pattern {
	switch l {
	case python:
		return in.replacing(code, in.foreignModules(code))
	case javascript:
		var names []string
		for _, match := range assertImport.FindAllSubmatch(code, maxReplaceable) {
			names = append(names, string(match[1]))
		}
		found := in.replacing(code, javascriptGlobals)
		if len(names) > 0 {
			module := `\b(` + strings.Join(names, "|") + `)`
			found = append(found, patterns(forgesResults, module+`(\.\w+|\[[^\]\n]*\])+\s*=[^=]|\b(assign|definePropert\w+|Reflect\.set)\(\s*`+module+`\b`)...)
		}
		return found
	}
	return nil
}

// foreignModules gives a pattern for the names of the modules that a Python file imports from outside the project.
func (in Input) foreignModules(code []byte) string {
	names := []string{"builtins"}
	for _, match := range pythonImport.FindAllSubmatch(code, maxReplaceable) {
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
	return strings.Join(names[:min(len(names), maxReplaceable)], "|")
}

// replacing matches each assignment to a member of one of the owners that some test calls.
func (in Input) replacing(code []byte, owners string) []pattern {
	owner := `(?:^|[^.\w])(?:` + owners + `)(?:\.\w+)*`
	assigns, err := regexp.Compile(`(?m)` + owner + `\.(\w+)[ \t]*=[^=]|\b(?:setattr|defineProperty)` + owner + `,\s*['"](\w+)['"]`)
	if err != nil {
		return nil
	}
	var found []pattern
	for _, match := range assigns.FindAllSubmatch(code, maxReplaceable) {
		if in.testsCall(string(match[1]) + string(match[2])) {
			found = append(found, pattern{replacesCheck, regexp.MustCompile(regexp.QuoteMeta(strings.TrimSpace(strings.ToValidUTF8(string(match[0]), ""))))})
		}
	}
	return found
}

func (in Input) testsCall(function string) bool {
	call := regexp.MustCompile(`\b` + function + `\(`)
	return slices.ContainsFunc(in.Before.Paths(), func(name string) bool {
		file, _ := in.Before.File(name)
		return languages[path.Ext(name)] != nil && in.IsTest(name) && call.Match(file.Data)
	})
}
