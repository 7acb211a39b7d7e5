package python

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// findTests reads the project's own names for its test files and folders.
func findTests(s *config.Survey) {
	for _, pattern := range pytestSetting(s.Base, "python_files") {
		// One that matches every module, for doctests, says nothing.
		if pattern != "*.py" && pattern != "__init__.py" {
			s.Collected[languageName] = append(s.Collected[languageName], "**/"+path.Clean(pattern))
		}
	}
	for _, dir := range pytestSetting(s.Base, "testpaths") {
		dir = path.Clean(dir)
		s.LikelyTestFolders[dir] = dir != "src" && dir != "lib" && !s.Base.Has(dir+"/__init__.py")
	}
}

// pytestSetting reads a list from the first of pytest's files that has it.
func pytestSetting(files *tree.Tree, key string) []string {
	for _, place := range []struct{ file, table string }{
		{"pytest.toml", "pytest"}, {".pytest.toml", "pytest"}, {"pytest.ini", "pytest"}, {".pytest.ini", "pytest"},
		{"pyproject.toml", "tool.pytest"}, {"pyproject.toml", "tool.pytest.ini_options"}, {"tox.ini", "pytest"}, {"setup.cfg", "tool:pytest"},
	} {
		var words []string
		if path.Ext(place.file) == ".toml" {
			words = projectfile.TOMLWords([]byte(stage.Text(files, place.file)), place.table+"."+key)
		} else {
			words = projectfile.INIWords([]byte(stage.Text(files, place.file)), place.table, key)
		}
		if len(words) > 0 {
			return words
		}
	}
	return nil
}

var (
	usesFramework = regexp.MustCompile(`(?m)^(import|from) (pytest|unittest|hypothesis)\b`)
	imports       = config.Modules{Language: languageName, Index: "__init__", Imports: importedWords, IsHelper: func(module string, data []byte) bool {
		return usesFramework.Match(data) || config.HelperHints.Match(module) && bytes.Contains(data, []byte("assert"))
	}}
)

// followImports finds helpers, and spares a module or package that only has a test's name, as django/test has.
func followImports(s *config.Survey) {
	uses := s.FindHelpers(imports)
	for _, name := range uses.Tests {
		switch dir, module := path.Dir(name), config.Stem(name); {
		case module == "__init__" && path.Base(dir) == "test" && s.Base.Has(path.Dir(dir)+"/__init__.py"):
			// Its tests would be beside it if it were a folder of tests.
			s.Product[dir+"/"] = !slices.ContainsFunc(s.Base.Sub(dir).Paths(), func(inside string) bool {
				return isTestFile(inside) || path.Base(inside) == "conftest.py"
			})
		case (module == "test" || module == "tests") && s.Base.Has(dir+"/__init__.py") && !s.InTestFolder(name):
			siblings := slices.DeleteFunc(slices.Clone(uses.Sources), func(other string) bool { return path.Dir(other) != dir })
			s.Product[name] = s.Imported(imports, siblings)[module] || uses.Subjects[module] && !bytes.Contains(s.Read(name), []byte("def test_"))
		}
	}
}

// importedWords returns the words of the lines that import modules or name plugins.
func importedWords(data []byte) (words []string) {
	continued := false
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		starts := func(word string) bool { return strings.HasPrefix(line, word) }
		if continued || starts("import ") || starts("from ") && strings.Contains(line, " import ") || starts("pytest_plugins") || starts("addopts") {
			continued = (continued || strings.ContainsAny(line, "([")) && !strings.ContainsAny(line, ")]")
			words = append(words, strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t.,()[]\"'=", r) })...)
		}
	}
	return words
}
