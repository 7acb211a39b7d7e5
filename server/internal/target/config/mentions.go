package config

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// mentions holds the names of data files and of their folders that some code spells out in strings.
type mentions struct {
	files, folders map[string]bool
}

// isTestData reports whether tests name a file or its folder, and source names neither.
func (s *survey) isTestData(name string) bool {
	if isCode(name) || documentNames.match(strings.ToLower(stem(name))) || hasFolder(name, "docs", "doc") {
		return false
	}
	inTests, inSources := s.inTests.files[path.Base(name)], s.inSources.files[path.Base(name)]
	for dir := path.Dir(name); dir != "." && !s.codeFolders[dir] && !names(`src lib main resources internal pkg`).match(path.Base(dir)); dir = path.Dir(dir) {
		inTests = inTests || s.inTests.folders[path.Base(dir)]
		inSources = inSources || s.inSources.folders[path.Base(dir)]
	}
	// A glob such as *.tmpl names a file too.
	inSources = inSources || s.inSources.files["*"+path.Ext(name)] && s.codeFolders[path.Dir(name)]
	return inTests && !inSources && !strings.Contains("/"+name, "/src/main/")
}

func (s *survey) findMentions(code []string) mentions {
	m := mentions{files: map[string]bool{}, folders: map[string]bool{}}
	elements := map[string]bool{}
	for _, name := range s.base.Paths() {
		if !isCode(name) {
			elements["*"+path.Ext(name)] = true
			for element := range strings.SplitSeq(name, "/") {
				elements[element] = true
			}
		}
	}
	for _, name := range code {
		for line := range bytes.Lines(s.read(name)) {
			for _, literal := range literals(line) {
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

// literals splits a line at its quotes. It needs no more precision than that, in any language.
func literals(line []byte) [][]byte {
	if patterns, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("//go:embed ")); ok {
		return bytes.Fields(bytes.ReplaceAll(bytes.ReplaceAll(patterns, []byte("all:"), nil), []byte(`"`), nil))
	}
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
