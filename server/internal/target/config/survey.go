package config

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Survey is what the base's content says about its paths, beyond their names. In its sets, a key
// that ends in a slash is a folder.
type Survey struct {
	Base   *tree.Tree
	Config *Config
	// Code lists the files in any language. Tests and Sources are those on each side of the wall.
	Code, Tests, Sources []string
	// Support is code that only tests use.
	Support map[string]bool
	// Product is code with a test's name that source uses. "dir/*.ext" spares those files in any test folder.
	Product map[string]bool
	// Collected holds, by language, the project's own globs for its test files.
	Collected map[string][]string
	// LikelyTestFolders are test folders if they hold more tests than other code.
	LikelyTestFolders map[string]bool

	// scripts are run to prepare, build or test.
	scripts, testFolders, codeFolders map[string]bool
	inTests, inSources                mentions
}

func newSurvey(c *Config, base *tree.Tree) *Survey {
	s := &Survey{
		Base: base, Config: c, Code: slices.DeleteFunc(base.Paths(), func(name string) bool { return !IsCode(name) }),
		Support: map[string]bool{}, Product: map[string]bool{}, Collected: map[string][]string{}, LikelyTestFolders: map[string]bool{},
		scripts: map[string]bool{}, testFolders: map[string]bool{}, codeFolders: map[string]bool{},
	}
	s.findScripts()
	for _, language := range conventions {
		if language.FindTests != nil {
			language.FindTests(s)
		}
	}
	s.findTestFolders()
	s.split()
	for _, language := range conventions {
		if language.FollowImports != nil {
			language.FollowImports(s)
		}
	}
	if len(s.Support)+len(s.Product) > 0 {
		s.split()
	}
	if s.inTests = findMentions(base, s.Tests); len(s.inTests.files) > 0 {
		s.inSources = findMentions(base, s.Sources)
	}
	return s
}

func (s *Survey) split() {
	s.Tests, s.Sources = nil, nil
	for _, name := range s.Code {
		switch class := s.byName(name, 0); {
		case class == Test || s.Support[name] || s.Support[path.Dir(name)+"/"] || Matches(s.Config.Tests, name) || Matches(s.Config.Test.Files, name):
			s.Tests = append(s.Tests, name)
		case class == Source:
			s.Sources = append(s.Sources, name)
			s.codeFolders[path.Dir(name)] = true
		}
	}
}

// Read returns the content of one of the base's files, or nothing.
func (s *Survey) Read(name string) []byte {
	file, _ := s.Base.File(name)
	return file.Data
}

func (s *Survey) collected(name string) bool {
	return matchesWhole(s.Collected[ConventionsOf(name).Name], name)
}

// findTestFolders finds the folders that have a likely name, and more tests than other code.
func (s *Survey) findTestFolders() {
	balance := map[string]int{}
	for _, name := range s.Code {
		if ConventionsOf(name).BesideTests.Match(path.Base(name)) {
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			switch {
			case !s.LikelyTestFolders[dir] && !likelyTestFolders.Match(path.Base(dir)):
			case !testByName(name) && !s.collected(name) && !s.Support[name]:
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
func (s *Survey) findScripts() {
	c := s.Config
	for _, command := range slices.Concat(c.Prepare, c.Build) {
		s.ReadCommand(command, false)
	}
	s.ReadCommand(c.Test.Command, true)
	s.ReadCommand(append([]string{c.Runner}, c.Test.Args...), true)
	if c.Replay != nil {
		s.ReadCommand(c.Replay.Drive, true)
		for _, word := range c.Replay.DriverBuild {
			if dir := path.Clean(word); s.Base.HasDir(dir) && !slices.Contains(c.Replay.Build, word) {
				s.scripts[dir+"/"] = true
			}
		}
	}
}

// ReadCommand notes the scripts and tests that a command runs. With namesData, the other files that
// it names are tests' data.
func (s *Survey) ReadCommand(args []string, namesData bool) {
	for _, command := range projectfile.Commands(args) {
		// An option's or a variable's value may name a file too, or be a command itself.
		split := func(words ...string) []string {
			return strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "=", " "))
		}
		s.readWords(split(command.Env...), namesData)
		s.readWords(split(slices.Concat(command.Words, command.Inputs)...), namesData)
	}
}

func (s *Survey) readWords(words []string, namesData bool) {
	// testsOf is the language whose test files the command has begun to list.
	testsOf, isScript, isValue := "", true, false
	for _, word := range words {
		name := strings.TrimPrefix(path.Clean(word), sandbox.WorkDir+"/")
		runner := slices.IndexFunc(conventions, func(c *Conventions) bool { return c.RunsTests.Match(word) })
		switch {
		case runner >= 0:
			testsOf = conventions[runner].Name
		case s.Base.Has(name) && isScript:
			s.scripts[name] = true
		case s.Base.Has(name) && (testsOf != "" || namesData && !IsCode(name)):
			s.Support[name] = true
		case testsOf != "" && strings.Contains(name, "*") && !isValue:
			s.Collected[testsOf] = append(s.Collected[testsOf], name)
		}
		isScript = anyLanguage(func(c *Conventions) bool { return c.RunsScript.Match(word) })
		isValue = runner < 0 && strings.HasPrefix(word, "--")
	}
}
