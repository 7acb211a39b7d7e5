package config

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// mentions holds the names of data files and of their folders that some code spells out in strings.
type mentions struct {
	files, folders map[string]bool
}

// isTestData reports whether tests name a file or its folder, and source names neither.
func (s *Survey) isTestData(name string) bool {
	if IsCode(name) || documentNames.Match(strings.ToLower(Stem(name))) || HasFolder(name, "docs", "doc") {
		return false
	}
	inTests, inSources := s.inTests.files[path.Base(name)], s.inSources.files[path.Base(name)]
	for dir := path.Dir(name); dir != "." && !s.codeFolders[dir] && !Names(`src lib main resources internal pkg`).Match(path.Base(dir)); dir = path.Dir(dir) {
		inTests = inTests || s.inTests.folders[path.Base(dir)]
		inSources = inSources || s.inSources.folders[path.Base(dir)]
	}
	// A glob such as *.tmpl names a file too.
	inSources = inSources || s.inSources.files["*"+path.Ext(name)] && s.codeFolders[path.Dir(name)]
	return inTests && !inSources && sourceRootOf(name) < 0
}

func findMentions(files *tree.Tree, code []string) mentions {
	m := mentions{files: map[string]bool{}, folders: map[string]bool{}}
	elements := map[string]bool{}
	for _, name := range files.Paths() {
		if !IsCode(name) {
			elements["*"+path.Ext(name)] = true
			for element := range strings.SplitSeq(name, "/") {
				elements[element] = true
			}
		}
	}
	for _, name := range code {
		file, _ := files.File(name)
		namedFiles := ConventionsOf(name).NamedFiles
		for line := range bytes.Lines(file.Data) {
			named := Literals(line)
			if namedFiles != nil {
				named = append(named, namedFiles(line)...)
			}
			for _, literal := range named {
				for element := range bytes.SplitSeq(literal, []byte("/")) {
					if elements[string(element)] {
						m.files[string(element)] = true
						m.folders[string(element)] = m.folders[string(element)] || len(element) < len(literal) || handlesPaths(line)
					}
				}
			}
		}
	}
	return m
}

// Literals splits a line at its quotes. It needs no more precision than that, in any language.
func Literals(line []byte) [][]byte {
	if !bytes.ContainsAny(line, "\"'`") {
		return nil
	}
	return bytes.FieldsFunc(line, func(r rune) bool { return r == '"' || r == '\'' || r == '`' })
}

func handlesPaths(line []byte) bool {
	lower := string(bytes.ToLower(line))
	return slices.ContainsFunc([]string{"embed", "join", "path", "dir", "file", "folder", "glob", "load", "walk", "static", "url("},
		func(word string) bool { return strings.Contains(lower, word) })
}
