package rust

import (
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// isWanted reports whether a selection's test files, if it has any, could have a say in a program.
func (s *suite) isWanted(p *program, selection language.Selection) bool {
	if selection.Names != nil || selection.TestFiles == nil || p.kind == doctests {
		return true
	}
	return slices.ContainsFunc(selection.TestFiles, func(file string) bool {
		switch class := s.runner.Config.Class; {
		case file == p.root || path.Ext(file) != ".rs":
			return true
		case class(file) == config.Source:
			// Tests inside a source file are compiled into no integration test.
			return class(p.root) != config.Test
		}
		return !s.standsAlone(file)
	})
}

// standsAlone reports whether a file is an integration test that no other file takes as a module.
func (s *suite) standsAlone(file string) bool {
	inSource := config.HasFolder(file, "src")
	return !inSource && path.Base(path.Dir(file)) == "tests" && !slices.ContainsFunc(s.Plan.Files.Paths(), func(other string) bool {
		if other == file || path.Ext(other) != ".rs" {
			return false
		}
		source := stage.Text(s.Plan.Files, other)
		return strings.Contains(source, "mod "+config.Stem(file)) || strings.Contains(source, path.Base(file))
	})
}
