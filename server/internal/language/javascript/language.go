package javascript

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/javascript/install"
	"github.com/patchlane/patchlane/server/internal/language/javascript/project"
	"github.com/patchlane/patchlane/server/internal/language/javascript/syntax"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is JavaScript and TypeScript.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.TestLister
	language.Carrier
	language.Declarer
	language.FaultReader
	language.ManifestReader
	stage.Managed
} = Language{}

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// PackageManagers implements stage.Managed.
func (Language) PackageManagers() stage.PackageManagers {
	return stage.PackageManagers{
		Env:         []string{"npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false"},
		NoScripts:   []string{"npm_config_ignore_scripts=true", "YARN_ENABLE_SCRIPTS=false", "YARN_IGNORE_SCRIPTS=true"},
		Offline:     []string{"npm_config_offline=true"},
		OnlyFetches: stage.OneOf("npm ci", "npm install", "npm rebuild", "yarn install", "pnpm install"),
		Reads:       "package.json *.tgz",
		Unkept:      []string{"package-lock.json", ".package-lock.json", ".modules.yaml", ".yarn-integrity"},
		Programs:    install.PackagePrograms,
	}
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(cfg *config.Config) bool { return !project.ReportsInTAP(cfg.Runner) }

// DeclaredTests implements language.TestLister.
func (Language) DeclaredTests(ctx context.Context, sources language.Sources) ([]string, error) {
	if !needsNode(sources.Config) {
		return nil, nil
	}
	return syntax.Titles(ctx, sources)
}

// Carry makes each imported name optional. Nothing else ties one test to its neighbours.
func (Language) Carry(ctx context.Context, sources language.Sources, _ []string) (map[string]tree.File, error) {
	return syntax.Loosen(ctx, sources)
}

// Declare implements language.Declarer.
func (Language) Declare(ctx context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	scripts := slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return !project.IsScript(name) })
	if len(scripts) == 0 {
		return nil, nil
	}
	return syntax.Declare(ctx, changed, parent, scripts)
}

// missingName matches the complaints of node, of Vite and of TypeScript, such as
// "The requested module './a.js' does not provide an export named 'b'".
var missingName = regexp.MustCompile(`(?m)^.*(does not provide an export named|Named export '.*' not found|Cannot find module '[./]|` +
	`Failed to (load url|resolve import) "?\.|\bTS(2304|2305|2339|2551|2614|2724)\b).*$`)

// MissingName implements language.FaultReader.
func (Language) MissingName(failure string) string {
	return strings.TrimSpace(missingName.FindString(failure))
}

// DeclaredTwice implements language.FaultReader. Each file has its own names.
func (Language) DeclaredTwice(string) bool { return false }
