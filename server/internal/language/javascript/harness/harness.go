// Package harness holds the scripts that run inside a project's test framework. They choose the
// tests, plant the canaries, measure coverage and report, all as run.cjs describes.
package harness

import (
	"embed"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
)

//go:embed *.cjs *.mjs
var scripts embed.FS

// Program belongs in language.BuildDir, which puts its scripts in Dir.
var Program = parser.Program{Folder: "harness", Scripts: scripts}

// Dir is where a sandbox has the scripts.
const Dir = language.BuildDir + "/harness"
