package jvm

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
)

// tokens matches a comment, in its first group, or a text block, a string or a character.
var tokens = regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'`)

// CommentLines implements language.CommentReader.
func (Language) CommentLines(_ context.Context, sources language.Sources) (map[string][]int, error) {
	lines := map[string][]int{}
	for _, name := range sources.Names {
		code := tokens.ReplaceAllFunc(sources.Read(name), func(token []byte) []byte {
			breaks := bytes.Count(token, []byte("\n"))
			// javac reads \u000a as the end of a line, even in a comment.
			if token[0] == '/' && !hidesCode.Match(token) {
				return bytes.Repeat([]byte("\n"), breaks)
			}
			return append(bytes.Repeat([]byte("x\n"), breaks), 'x')
		})
		lines[name] = []int{}
		for i, line := range bytes.Split(code, []byte("\n")) {
			if len(bytes.TrimSpace(line)) == 0 {
				lines[name] = append(lines[name], i+1)
			}
		}
	}
	return lines, nil
}

var hidesCode = regexp.MustCompile(`(?i)\\u+00(0a|0d|2a|2f)`)

// DeclaredTests implements language.TestLister, for Java.
func (Language) DeclaredTests(ctx context.Context, sources language.Sources) ([]string, error) {
	files, err := outline.Read(ctx, sources.Reader, texts(sources, onlyJava(sources.Names)))
	var names []string
	for _, members := range files {
		names = append(names, testsAmong(members)...)
	}
	return names, err
}

func testsAmong(members []outline.Member) (names []string) {
	for _, m := range members {
		if name, _, _ := strings.Cut(m.Name, "/"); m.Kind == "method" && strings.Contains(m.Modifiers, "Test") {
			names = append(names, name)
		}
		names = append(names, testsAmong(m.Members)...)
	}
	return names
}

func texts(sources language.Sources, names []string) (all []string) {
	for _, name := range names {
		all = append(all, string(sources.Read(name)))
	}
	return all
}
