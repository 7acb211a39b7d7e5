package python

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is Python.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.TestLister
	language.Carrier
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, pythonSyntax.Scan)
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual implements language.Tester.
func (Language) Manual(files *tree.Tree, _ *config.Config) language.Manual {
	install := []string{"python3", "-m", "pip", "install", "pytest"}
	if files.Has("requirements.txt") {
		install = append(install, "-r", "requirements.txt")
	}
	return language.Manual{Image: "python:3", Tools: []string{"python3"}, Install: [][]string{install}, Check: func(id string) language.Check {
		line := " " + regexp.QuoteMeta(id) + `($| |\[)`
		command := []string{"python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "--color=no", "-rA", id}
		return language.Check{Command: command, Passed: "^PASSED" + line, Failed: "^FAILED" + line}
	}}
}

var testDeclaration = regexp.MustCompile(`(?m)^\s*(?:async )?def ([Tt]est\w*)\(`)

// DeclaredTests implements language.TestLister.
func (Language) DeclaredTests(_ context.Context, sources language.Sources) ([]string, error) {
	return sources.Find(testDeclaration), nil
}

// Carry makes each imported name optional. Nothing else ties one test to its neighbours.
func (Language) Carry(_ context.Context, sources language.Sources, _ []string) (map[string]tree.File, error) {
	return sources.Rewrite(loosen), nil
}

var (
	fromImport = regexp.MustCompile(`(?m)^from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|[^\n\\;]+$)`)
	comment    = regexp.MustCompile(`#.*`)
)

func loosen(_ string, file []byte) []byte {
	return fromImport.ReplaceAllFunc(file, func(statement []byte) []byte {
		parts := fromImport.FindSubmatch(statement)
		module := string(parts[1])
		if module == "__future__" {
			return statement
		}
		var out bytes.Buffer
		for name := range strings.SplitSeq(strings.Trim(comment.ReplaceAllString(string(parts[2]), ""), "()"), ",") {
			if name = strings.Join(strings.Fields(name), " "); name != "" {
				fmt.Fprintf(&out, "try: from %s import %s\nexcept ImportError: pass\n", module, name)
			}
		}
		return out.Bytes()
	})
}
