package jvm

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/jvm/kotlin"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// packageLine matches "package shop.cart;", and Kotlin's, which needs no semicolon and may have backticks.
var packageLine = regexp.MustCompile("(?m)^\uFEFF?\\s*package\\s+([\\w.`]+)\\s*(?:(;)|$|//)")

// packageOf gives a file's package as a path, and the offset at which that statement ends.
func packageOf(source string) (dir string, end int) {
	at := packageLine.FindStringSubmatchIndex(source)
	if at == nil {
		return "", 0
	}
	return strings.NewReplacer(".", "/", "`", "").Replace(source[at[2]:at[3]]), max(at[3], at[5])
}

// inPackage gives the path that a file has within its source root, if its folders follow its package.
func inPackage(files *tree.Tree, name string) string {
	dir, _ := packageOf(stage.Text(files, name))
	return path.Join(dir, path.Base(name))
}

// literals matches a text block, a string or a character.
const literals = `"""(?s:.*?)"""|` + inspect.Quoted

var (
	// tokens matches a comment, in its first group, or a literal. In uncommented that group matches nothing.
	tokens      = regexp.MustCompile(`(//.*|/\*(?s:.*?)\*/)|` + literals)
	uncommented = regexp.MustCompile(`([^\s\S])|` + literals)
)

// tokensOf returns a file's source, and the pattern for its tokens. No pattern can tell Kotlin's comments,
// which nest and may be spelled within a template, so those are taken out first.
func tokensOf(name string, source []byte) ([]byte, *regexp.Regexp) {
	if path.Ext(name) == ".kt" {
		return kotlin.WithoutComments(source), uncommented
	}
	return source, tokens
}

// CommentLines implements language.CommentReader.
func (Language) CommentLines(_ context.Context, sources language.Sources) (map[string][]int, error) {
	lines := map[string][]int{}
	for _, name := range sources.Names {
		source, pattern := tokensOf(name, sources.Read(name))
		code := pattern.ReplaceAllFunc(source, func(token []byte) []byte {
			breaks := bytes.Count(token, []byte("\n"))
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

// hidesCode matches an escape that ends a comment: javac reads \u000a as the end of a line, even there.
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
