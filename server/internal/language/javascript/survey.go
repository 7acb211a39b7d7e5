package javascript

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// declaresTest matches a line such as `describe('the cart', () => {`.
var declaresTest = regexp.MustCompile("(?m)^(await )?(describe|suite|test|it)(\\.\\w+)?\\(\\s*['\"`]")

// findTests finds what package.json's scripts run, and the files that declare tests whatever they are called.
func findTests(s *config.Survey) {
	read, _ := project.Read(s.Base)
	for name, script := range read.Root().Scripts {
		if strings.Contains(name, "test") || strings.Contains(name, "unit") || strings.Contains(name, "build") {
			s.ReadCommand(config.Shell(script), false)
		}
	}
	for _, name := range s.Code {
		if !isJavaScript(name) || isTest(name) {
			continue
		}
		data := s.Read(name)
		if (bytes.Contains(data, []byte("node:test")) || bytes.Contains(data, []byte("describe("))) && declaresTest.Match(data) {
			s.Support[name] = true
		}
	}
}

// usesFramework matches the sign of a test helper in such a line as `import { expect } from "chai"`.
var usesFramework = regexp.MustCompile(`assert|["'](node:test|chai|vitest|sinon|@jest/globals)["']`)

// followImports finds helpers, and spares a module that only has a test's name, as ab-test.js has.
func followImports(s *config.Survey) {
	uses := s.FindHelpers(config.Modules{Language: languageName, Index: "index", Imports: importedPaths, IsHelper: func(module string, data []byte) bool {
		return config.HelperHints.Match(module) && (usesFramework.Match(data) || strings.Contains(module, "setup"))
	}})
	for _, name := range uses.Tests {
		if module := config.Stem(name); !config.Names("*.test *.spec").Match(module) && !s.InTestFolder(name) {
			s.Product[name] = uses.BySources[module] && !bytes.Contains(s.Read(name), []byte("assert"))
		}
	}
}

// importedPaths returns the last part of each path in the lines that import modules.
func importedPaths(data []byte) (modules []string) {
	for line := range bytes.Lines(data) {
		has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
		if !has("import") && !has("require(") && !has("from ") && !has("setupFiles") {
			continue
		}
		for _, literal := range config.Literals(line) {
			if bytes.ContainsRune(literal, '/') {
				modules = append(modules, path.Base(string(literal)), config.Stem(string(literal)))
			}
		}
	}
	return modules
}
