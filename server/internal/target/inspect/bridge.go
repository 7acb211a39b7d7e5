package inspect

import "github.com/patchlane/patchlane/server/internal/tree"

// These serve the verifier until it calls Lab.Inspect. They go with language/all/bridge.go and
// the lines that are marked "bridge".
var (
	Patch          func(Input) Review
	SteersTests    func(name string, source []byte) bool
	ReproducerText func(base *tree.Tree, ids, inputs, words []string, isTest func(string) bool) string
)
