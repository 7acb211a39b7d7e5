// Package standins runs the outside services for tests that lie beyond the server's own packages.
package standins

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/benchmark/chalk/chalktest"
	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
)

// Services says where the stand-ins listen, and what they take.
type Services struct {
	ModelURL string `json:"modelUrl"`
	// Chalk holds the variables that point a server at it.
	Chalk            map[string]string `json:"chalk"`
	GitHubURL        string            `json:"githubUrl"`
	GitHubRepository string            `json:"githubRepository"`
	GitHubToken      string            `json:"githubToken"`
}

// Start serves a model, Chalk and GitHub until the test ends. As an engineer the model makes one edit
// to a file, and as a judge it gives 0.5.
func Start(t testing.TB, file, from, to string) Services {
	mend := engineertest.Steps(engineertest.Use("sandbox_edit_file", "path", file, "old_text", from, "new_text", to), engineertest.Submit())
	model := engineertest.NewModel(t, func(request engineertest.Request) engineertest.Answer {
		if len(request.Tools) == 0 {
			return engineertest.Answer{Text: "Close enough.\nSCORE: 0.5"}
		}
		return mend(request)
	})
	chalk := chalktest.Start(t, chalktest.Behaviour{})
	github := forgetest.Start(t, forgetest.GitHub)
	github.Change(func(s *forgetest.State) { s.Private = true })
	return Services{
		ModelURL:  model.URL + "/v1",
		Chalk:     map[string]string{"CHALK_API_SERVER": chalk.URL, "CHALK_CLIENT_ID": chalktest.ClientID, "CHALK_CLIENT_SECRET": chalktest.ClientSecret},
		GitHubURL: github.Settings.APIURL, GitHubRepository: forgetest.Repository, GitHubToken: forgetest.Token,
	}
}
