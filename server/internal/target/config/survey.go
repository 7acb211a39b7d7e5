package config

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// survey is what the base's content says about its paths, beyond their names. In its sets, a key
// that ends in a slash is a folder.
type survey struct {
	base   *tree.Tree
	runner string
	// scripts are run to prepare, build or test.
	scripts map[string]bool
	// support is code that only tests use, and product is code with a test's name that source uses.
	support, product map[string]bool
	testFolders      map[string]bool
	// patterns are the project's own names for pytest's files, and globs what its commands give other runners.
	patterns, globs []string
	// tests and sources are the code on each side of the wall.
	tests, sources []string
	codeFolders    map[string]bool
	inTests        mentions
	inSources      mentions
}

func newSurvey(c *Config, base *tree.Tree) *survey {
	s := &survey{
		base: base, runner: c.Runner, scripts: map[string]bool{}, support: map[string]bool{}, product: map[string]bool{},
		testFolders: map[string]bool{}, codeFolders: map[string]bool{}, patterns: pytestSetting(base, "python_files"),
	}
	code := slices.DeleteFunc(base.Paths(), func(name string) bool { return !isCode(name) })
	s.findScripts(c)
	s.findUnnamedTests(code)
	s.findTestFolders(code)
	split := func() {
		s.tests, s.sources = nil, nil
		for _, name := range code {
			switch class := s.byName(name, 0); {
			case class == Test || s.support[name] || s.support[path.Dir(name)+"/"] || Matches(c.Tests, name) || Matches(c.Test.Files, name):
				s.tests = append(s.tests, name)
			case class == Source:
				s.sources = append(s.sources, name)
				s.codeFolders[path.Dir(name)] = true
			}
		}
	}
	split()
	s.followGoImports(code)
	s.followImports()
	if len(s.support)+len(s.product) > 0 {
		split()
	}
	if s.inTests = s.findMentions(s.tests); len(s.inTests.files) > 0 {
		s.inSources = s.findMentions(s.sources)
	}
	return s
}

func (s *survey) read(name string) []byte {
	file, _ := s.base.File(name)
	return file.Data
}

// collected reports whether a runner takes a file for a test by the project's own patterns. One that
// matches every Python module, for doctests, says nothing.
func (s *survey) collected(name string) bool {
	if language(name) == javascript {
		return slices.ContainsFunc(s.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
	}
	return language(name) == python && slices.ContainsFunc(s.patterns, func(pattern string) bool {
		return pattern != "*.py" && pattern != "__init__.py" && Matches([]string{"**/" + pattern}, name)
	})
}

// findUnnamedTests finds JavaScript that declares tests, whatever it is called.
func (s *survey) findUnnamedTests(code []string) {
	declares := regexp.MustCompile("(?m)^(await )?(describe|suite|test|it)(\\.\\w+)?\\(\\s*['\"`]")
	for _, name := range code {
		if language(name) != javascript || testByName(name) {
			continue
		}
		data := s.read(name)
		if (bytes.Contains(data, []byte("node:test")) || bytes.Contains(data, []byte("describe("))) && declares.Match(data) {
			s.support[name] = true
		}
	}
}

// findTestFolders finds the folders that have a likely name, and more tests than other code.
func (s *survey) findTestFolders(code []string) {
	balance := map[string]int{}
	configured := pytestSetting(s.base, "testpaths")
	for _, name := range code {
		// Go keeps its tests beside its source, so they say nothing of a folder.
		if language(name) == golang || stem(name) == "__init__" {
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			isListed := slices.Contains(configured, dir) && dir != "src" && dir != "lib" && !s.base.Has(dir+"/__init__.py")
			switch {
			case !isListed && !likelyTestFolders.match(path.Base(dir)):
			case !testByName(name) && !s.collected(name) && !s.support[name] && stem(name) != "conftest":
				balance[dir]--
			case path.Dir(dir) == ".":
				balance[dir] += 5 // At the top, such a name is seldom anything else.
			default:
				balance[dir]++
			}
		}
	}
	for dir, tests := range balance {
		s.testFolders[dir] = tests > 0
	}
}

// findScripts finds the files that the configured commands run, and those that the test command names.
func (s *survey) findScripts(c *Config) {
	const runsNext names = `sh bash python python3* node perl ruby tsx ts-node . source -r --require --import --loader --test-reporter -f --config`
	const takesTests names = `--test mocha _mocha tape ava borp`
	scan := func(command []string, namesData bool) {
		line := strings.NewReplacer("&&", " ; ", "|", " ; ", ";", " ; ", "\n", " ; ", "=", " ", `"`, "", "'", "").Replace(strings.Join(command, " "))
		previous, listsTests := ";", false
		for word := range strings.FieldsSeq(strings.TrimPrefix(line, "sh -ec ")) {
			name := strings.TrimPrefix(path.Clean(word), "/work/")
			switch {
			case word == ";" || takesTests.match(word):
				listsTests = word != ";"
			case s.base.Has(name) && (previous == ";" || runsNext.match(previous)):
				s.scripts[name] = true
			case s.base.Has(name) && (listsTests || namesData && !isCode(name)):
				s.support[name] = true
			case listsTests && strings.Contains(name, "*") && (previous == "--test" || !strings.HasPrefix(previous, "--")):
				s.globs = append(s.globs, name)
			}
			previous = word
		}
	}
	for _, command := range slices.Concat(c.Prepare, c.Build) {
		scan(command, false)
	}
	scan(c.Test.Command, true)
	scan(append([]string{c.Runner}, c.Test.Args...), true)
	for name, script := range Scripts(s.base) {
		if strings.Contains(name, "test") || strings.Contains(name, "unit") || strings.Contains(name, "build") {
			scan([]string{script}, false)
		}
	}
	if c.Replay != nil {
		scan(c.Replay.Drive, true)
		for _, word := range c.Replay.DriverBuild {
			if dir := path.Clean(word); s.base.HasDir(dir) && !slices.Contains(c.Replay.Build, word) {
				s.scripts[dir+"/"] = true
			}
		}
	}
}

// pytestSetting reads a list of words from whichever of pytest's files has it, in TOML or INI.
func pytestSetting(base *tree.Tree, key string) []string {
	for _, name := range []string{"pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"} {
		file, _ := base.File(name)
		if !bytes.Contains(file.Data, []byte(key)) {
			continue
		}
		if found := regexp.MustCompile(`(?m)^\s*` + key + `\s*=[ \t]*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)`).FindSubmatch(file.Data); found != nil {
			values := strings.FieldsFunc(string(found[1]), func(r rune) bool { return strings.ContainsRune("[]\"', \t\r\n", r) })
			for i := range values {
				values[i] = path.Clean(values[i])
			}
			return values
		}
	}
	return nil
}
