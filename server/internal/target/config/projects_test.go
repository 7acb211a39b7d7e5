package config_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestAChangeFindsItsProjectAndThoseThatDependOnIt(t *testing.T) {
	t.Parallel()
	repository := targettest.Tree(t, `
-- go/lib/go.mod --
module lib
-- go/svc/go.mod --
module svc
replace lib => ../lib
-- go/tool/go.mod --
module tool
-- api/pyproject.toml --
-- api/tests/test_api.py --
-- api/plugin/pyproject.toml --
-- web/package.json --
{"workspaces": ["packages/*"]}
-- web/packages/ui/package.json --
{"dependencies": {"left-pad": "*"}}
-- web/docs/site/package.json --
{}
-- jvm/settings.gradle --
include ':libs:core'
-- jvm/build.gradle --
-- jvm/libs/core/build.gradle --
-- kotlin/settings.gradle.kts --
include("core")
-- kotlin/core/build.gradle.kts --
`)
	for _, c := range []struct{ dir, changed, want string }{
		{".", "go/tool/a.go go/tool/a_test.go README.md", "go/tool"},
		{".", "go/lib/a.go", "go"},
		{".", "go/svc/a.go", "go"},
		{"go/svc", "", "go"},
		{"go/tool", "", "go/tool"},
		{".", "", "."},
		{".", "README.md", "."},
		{".", "go/tool/a.go api/tests/test_api.py api/shop.py", "api"},
		{".", "api/plugin/a.py", "api"},
		{".", "web/packages/ui/a.js", "web"},
		{"web/packages/ui", "", "web"},
		{".", "web/docs/site/a.js", "web/docs/site"},
		{".", "jvm/libs/core/src/main/java/A.java", "jvm"},
		{".", "kotlin/core/src/main/kotlin/A.kt", "kotlin"},
		{".", "loose/a.py", "."},
	} {
		if got := config.ProjectRoot(repository, c.dir, strings.Fields(c.changed)); got != c.want {
			t.Errorf("in %s, a change to %q is tested in %s, want %s", c.dir, c.changed, got, c.want)
		}
	}
}
