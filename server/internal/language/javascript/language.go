package javascript

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is JavaScript and TypeScript.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.Carrier
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// Inspect implements language.Language.
func (Language) Inspect(_ context.Context, sources language.Sources, in inspect.Input) (inspect.Hits, error) {
	return sources.Scan(in, scriptSyntax.Scan)
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual implements language.Tester.
func (Language) Manual(files *tree.Tree, _ *config.Config) language.Manual {
	manual := language.Manual{Image: "node:lts", Tools: []string{"node"}, Check: func(id string) language.Check {
		file, name, _ := strings.Cut(id, fileSeparator)
		levels := strings.Split(name, nameSeparator)
		line := "ok [0-9]+ - " + regexp.QuoteMeta(levels[len(levels)-1]) + "$"
		return language.Check{Command: []string{"node", "--test", "--test-reporter=tap", "./" + file}, Passed: "^ *" + line, Failed: "^ *not " + line}
	}}
	if files.Has("package-lock.json") {
		manual.Install = [][]string{{"npm", "ci", "--ignore-scripts"}}
	}
	return manual
}

// Carry makes each imported name optional. Nothing else ties one test to its neighbours.
func (Language) Carry(_ context.Context, sources language.Sources, _ []string) (map[string]tree.File, error) {
	return sources.Rewrite(loosen), nil
}

var (
	moduleImport = regexp.MustCompile(`(?m)^import\s*\{([^}]*)\}\s*from\s*("\.[^"]*"|'\.[^']*')`)
	moduleAlias  = regexp.MustCompile(`\s+as\s+`)
)

func loosen(name string, file []byte) []byte {
	if path.Ext(name) != ".js" && path.Ext(name) != ".mjs" {
		return file
	}
	count := 0
	return moduleImport.ReplaceAllFunc(file, func(statement []byte) []byte {
		parts := moduleImport.FindSubmatch(statement)
		count++
		return fmt.Appendf(nil, "import * as carried%d from %s; const {%s} = carried%[1]d", count, parts[2], moduleAlias.ReplaceAll(parts[1], []byte(": ")))
	})
}
