// Package dashboard holds the built files of client/dashboard, so that the binary serves them with
// no Node and no outside request.
package dashboard

import (
	"embed"
	"io/fs"
)

//go:embed dist
var built embed.FS

// Files has index.html at its root. Names under assets/ change with their content.
var Files, _ = fs.Sub(built, "dist") // Sub fails only on an invalid name.
