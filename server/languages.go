package server

// The core knows no language by name.
import _ "github.com/patchlane/patchlane/server/internal/language/all"
