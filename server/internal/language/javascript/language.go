package javascript

import (
	"context"
	"fmt"
	"path"
	"regexp"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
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
func (Language) HasCanaries(cfg *config.Config) bool { return !project.ReportsInTAP(cfg.Runner) }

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
