// Package all registers every language. The server imports it, and so do tests' helpers.
package all

import (
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/custom"
	"github.com/patchlane/patchlane/server/internal/language/golang"
	"github.com/patchlane/patchlane/server/internal/language/javascript"
	"github.com/patchlane/patchlane/server/internal/language/jvm"
	"github.com/patchlane/patchlane/server/internal/language/python"
	"github.com/patchlane/patchlane/server/internal/language/rust"
)

// Where two fit a project equally well, the earlier wins.
func init() {
	language.Register(
		golang.Language{},
		python.Language{},
		javascript.Language{},
		jvm.Language{},
		rust.Language{},
		custom.Language{},
	)
}
