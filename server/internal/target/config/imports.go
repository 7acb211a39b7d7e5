package config

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// followImports does for Python and JavaScript what followGoImports does for Go. It knows a module
// by the last part of its name, so a namesake can hide a helper, which the tests setting mends.
func (s *survey) followImports() {
	scripted := func(code []string) []string {
		return slices.DeleteFunc(slices.Clone(code), func(name string) bool { return language(name) != python && language(name) != javascript })
	}
	tests, sources := scripted(s.tests), scripted(s.sources)
	if len(tests) == 0 {
		return
	}
	configuration := slices.DeleteFunc(s.base.Paths(), func(name string) bool { return !runnerFiles.match(name) })
	byTests, bySources := s.imported(slices.Concat(tests, configuration)), s.imported(sources)
	subjects := map[string]bool{}
	for _, name := range tests {
		subjects[strings.NewReplacer("test_", "", "_test", "", ".test", "", ".spec", "", "test-", "", "-test", "").Replace(stem(name))] = true
	}
	for _, name := range tests {
		s.findProduct(name, bySources, subjects)
	}
	usesFramework := regexp.MustCompile(`(?m)^(import|from) (pytest|unittest|hypothesis)\b|["'](node:test|(node:)?assert(/strict)?|chai|vitest|sinon|@jest/globals)["']`)
	for _, name := range sources {
		module := stem(name)
		if module == "__init__" || module == "index" {
			module = path.Base(path.Dir(name))
		}
		if !byTests[module] || bySources[module] || subjects[module] {
			continue
		}
		lower, data := strings.ToLower(module), s.read(name)
		// A project's main package may well import a framework, or check its own arguments.
		isEntry := module != stem(name) || len(sources) == 1
		if helperNames.match(lower) && len(sources) > 1 || !isEntry && (usesFramework.Match(data) && (language(name) == python || helperHints.match(lower)) ||
			helperHints.match(lower) && (bytes.Contains(data, []byte("assert")) || strings.Contains(lower, "setup") && language(name) == javascript)) {
			s.support[name] = true
		}
	}
}

// findProduct spares a module or package that only has a test's name, as django/test has.
func (s *survey) findProduct(name string, bySources, subjects map[string]bool) {
	dir := path.Dir(name)
	isPackaged := language(name) == python && s.base.Has(dir+"/__init__.py")
	switch module := stem(name); {
	case module == "__init__" && path.Base(dir) == "test" && s.base.Has(path.Dir(dir)+"/__init__.py"):
		// Its tests would be beside it if it were a folder of tests.
		s.product[dir+"/"] = !slices.ContainsFunc(s.base.Sub(dir).Paths(), func(inside string) bool {
			return names(`test_*.py *_test.py conftest.py`).match(path.Base(inside))
		})
	case s.inTestFolder(name, 0):
	case isPackaged && (module == "test" || module == "tests"):
		siblings := slices.DeleteFunc(slices.Clone(s.sources), func(other string) bool { return path.Dir(other) != dir })
		s.product[name] = s.imported(siblings)[module] || subjects[module] && !bytes.Contains(s.read(name), []byte("def test_"))
	case language(name) == javascript && !names(`*.test *.spec`).match(module):
		s.product[name] = bySources[module] && !bytes.Contains(s.read(name), []byte("assert"))
	}
}

// imported returns the words of the lines in which some code imports modules or names plugins.
func (s *survey) imported(code []string) map[string]bool {
	modules := map[string]bool{}
	for _, name := range code {
		isPython, continued := language(name) != javascript, false
		for raw := range bytes.Lines(s.read(name)) {
			raw = bytes.TrimSpace(raw)
			has := func(word string) bool { return bytes.Contains(raw, []byte(word)) }
			starts := func(word string) bool { return bytes.HasPrefix(raw, []byte(word)) }
			switch {
			case isPython && (continued || starts("import ") || starts("from ") && has(" import ") || starts("pytest_plugins") || starts("addopts")):
				continued = (continued || has("(") || has("[")) && !has(")") && !has("]")
				for word := range strings.FieldsFuncSeq(string(raw), func(r rune) bool { return strings.ContainsRune(" \t.,()[]\"'=", r) }) {
					modules[word] = true
				}
			case !isPython && (has("import") || has("require(") || has("from ") || has("setupFiles")):
				for _, literal := range literals(raw) {
					if bytes.ContainsRune(literal, '/') {
						modules[path.Base(string(literal))], modules[stem(string(literal))] = true, true
					}
				}
			}
		}
	}
	return modules
}
