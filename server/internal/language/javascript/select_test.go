package javascript_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
)

func TestAnAbsentTestFileMattersOnlyWhereFilesShareAProcess(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	const passed = "test/a.test.js::a passed"
	for framework, want := range map[string][]string{"jest": nil, "mocha": {passed}} {
		suite := stagetest.Build(t, projectOf(framework, "-- test/a.test.js --\nit('a', () => {});\n"))
		if report := stagetest.Expect(t, suite, language.Selection{TestFiles: []string{"test/new.test.js"}}, want...); report.Fault != "" {
			t.Error(report.Fault)
		}
		stagetest.Expect(t, suite, language.Selection{TestFiles: []string{"test/setup.js"}}, passed)
	}
}

func TestTheFilesSettingCountsFromTheRootOfAWorkspace(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	stagetest.Expect(t, stagetest.Build(t, `
-- patchlane.yaml --
test: {files: [app/checks/*.js]}
-- package.json --
{"workspaces": ["app"], "devDependencies": {"mocha": "11.7.5"}}
-- app/package.json --
{"name": "app", "scripts": {"test": "mocha"}}
-- app/checks/a.js --
it('a', () => {});
`), language.Selection{}, "app/checks/a.js::a passed")
}
