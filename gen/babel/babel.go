// Package babel holds Babel's parser as npm publishes it, so that source is read with no download.
// tools/package.json pins its version.
package babel

import "embed"

// Package holds index.js, which needs no other module, and its LICENSE.
//
//go:embed index.js LICENSE
var Package embed.FS
