package all

import (
	"context"
	"encoding/json"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// See inspect/bridge.go. No language's reading can fail yet.
func init() {
	reader := func(base *tree.Tree, tags []string) language.Reader {
		file, _ := json.Marshal(map[string]any{"runner": "go", "go": map[string]any{"tags": tags}})
		cfg, _ := config.Load(base, file)
		return language.Reader{Config: cfg}
	}
	inspect.SteersTests = language.SteersTests
	inspect.ReproducerText = func(base *tree.Tree, ids, inputs, words []string, _ func(string) bool) string {
		return reader(base, nil).ReproducerText(base, ids, inputs, words)
	}
	inspect.Patch = func(in inspect.Input) inspect.Review {
		review, err := reader(in.Before, in.TestTags).Inspect(context.Background(), in)
		if err != nil {
			panic(err)
		}
		return review
	}
}
