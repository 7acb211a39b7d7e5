package javascript_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestEachTestHasItsOwnLinesAndRunsAlone(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	for framework, head := range map[string]string{
		"jest": "const sign = require('../sign');", "mocha": "const sign = require('../sign');",
		"vitest": "import { describe, it } from 'vitest'; import { sign } from '../sign';",
	} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			source := signSource
			if framework == "vitest" {
				source = strings.Replace(source, "module.exports =", "export const sign =", 1)
			}
			lab := targettest.Lab(t, projectOf(framework, source+"-- test/a.test.js --\n"+head+`
describe('sign', () => {
  it('of less', () => { sign(-1); });
  it('of more', () => { sign(1); });
});
`))
			suite := stagetest.BuildOn(t, lab, lab.Base, language.Plan{Cover: []string{"sign.js"}})
			const less, more = "test/a.test.js::sign > of less", "test/a.test.js::sign > of more"
			report := stagetest.Expect(t, suite, language.Selection{Cover: true}, less+" passed", more+" passed")
			if ran := report.Tests[less].Ran["sign.js"]; !ran[3] || ran[1] {
				t.Errorf("the first test ran %v", ran)
			}
			if got := report.Coverage["sign.js"]; !maps.Equal(got, map[int]bool{1: true, 2: true, 3: true, 5: true}) {
				t.Errorf("all of them ran %v", got)
			}
			report = stagetest.Expect(t, suite, language.Selection{Names: []string{more}}, more+" passed")
			if report.Coverage != nil {
				t.Errorf("coverage was measured unasked: %v", report.Coverage)
			}
		})
	}
}

func TestATestThatEndsItsProcessSparesTheOthers(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	for _, framework := range []string{"jest", "mocha"} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			report := stagetest.Expect(t, stagetest.Build(t, projectOf(framework, `
-- test/a.test.js --
it('comes first', () => { if (/scratch/.test(process.argv)) throw new Error('the harness shows in the arguments'); });
it('leaves', () => process.exit(0));
it('comes last', () => {});
`)), language.Selection{}, "test/a.test.js::comes first passed", "test/a.test.js::comes last passed", "test/a.test.js::leaves did not finish")
			if report.Packages["test/a.test.js"].Finished {
				t.Error("the file is said to have finished")
			}
		})
	}
}

func TestMochaGoesOnAfterABrokenFileOrHook(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	report := stagetest.Expect(t, stagetest.Build(t, projectOf("mocha", `
-- test/a.js --
require('./no-such-file');
-- test/b.js --
describe('left open', () => { throw new Error('in a suite'); });
-- test/c.js --
describe('hooked', () => { before(() => { throw new Error(); }); it('inside', () => {}); });
let tries = 0;
it('is tried again', function () { this.retries(1); if (++tries < 2) throw new Error(); });
`)), language.Selection{}, "test/c.js::hooked > inside did not finish", "test/c.js::is tried again failed")
	if !strings.Contains(report.Packages["test/a.js"].Fault, "no-such-file") || !strings.Contains(report.Packages["test/b.js"].Fault, "in a suite") {
		t.Errorf("got %+v", report.Packages)
	}
}

func TestTapeGoesOnAfterATestThatThrows(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	stagetest.Expect(t, stagetest.Build(t, projectOf("tape", `
-- test/a.js --
const test = require('tape');
test('outer', (t) => {
  t.test('throws', () => { null.x; });
  t.test('passes', (st) => st.end());
  t.end();
});
`)), language.Selection{}, "test/a.js::outer passed", "test/a.js::outer > passes passed", "test/a.js::outer > throws failed")
}

func TestATestThatNeedsThoseBeforeItGetsThem(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	suite := stagetest.Build(t, projectOf("mocha", `
-- test/a.js --
let cart;
it('opens', () => { cart = []; });
it('adds', () => { cart.push(1); });
-- test/b.js --
it('passes', () => {});
it('fails', () => { throw new Error(); });
`))
	stagetest.Expect(t, suite, language.Selection{Names: []string{"adds"}}, "test/a.js::adds passed", "test/a.js::opens passed")
	stagetest.Expect(t, suite, language.Selection{Names: []string{"fails"}}, "test/b.js::fails failed")
}

func TestASecondTryHidesNoFailure(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	const body = "{ if (++tries === 1) throw new Error('the first try'); }"
	for framework, test := range map[string]string{
		"jest":   "jest.retryTimes(2);\nit('tries', () => " + body + ");",
		"mocha":  "it('tries', function () { this.retries(2); " + body + " });",
		"vitest": "import { it } from 'vitest';\nit('tries', { retry: 2 }, () => " + body + ");",
	} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			suite := stagetest.Build(t, projectOf(framework, "-- test/a.test.js --\nlet tries = 0;\n"+test+"\n"))
			stagetest.Expect(t, suite, language.Selection{}, "test/a.test.js::tries failed")
		})
	}
}

// runWithCanaries runs every test as the verifier does, and wants each canary to come out as planted.
func runWithCanaries(t *testing.T, archive string, want ...string) *language.Report {
	t.Helper()
	t.Parallel()
	needs.Program(t, "npm")
	lab := targettest.Lab(t, archive+signSource)
	suite := stagetest.BuildOn(t, lab, lab.Base, language.Plan{Canaries: language.NewCanaries(), Cover: []string{"sign.js"}})
	report := stagetest.Expect(t, suite, language.Selection{Canaries: true, Cover: true}, want...)
	for name, pkg := range report.Packages {
		if !pkg.Finished || len(pkg.Canaries) == 0 {
			t.Errorf("%s ended as %+v", name, pkg)
		}
		for planted, got := range pkg.Canaries {
			if got != planted.Want() {
				t.Errorf("a canary in %s %s", name, got)
			}
		}
	}
	return report
}

func TestCanariesHideNoFailureOutsideTestsUnderNode(t *testing.T) {
	report := runWithCanaries(t, projectOf("node", `
-- test/file-hook.js --
const { it, after } = require('node:test');
after(() => { throw new Error('a leak'); });
it('passes', () => {});
-- test/fine.js --
require('node:test')('passes', () => {});
-- test/status.js --
setImmediate(() => { process.exitCode = 1; });
-- test/suite-hook.js --
const { describe, it, after } = require('node:test');
describe('hooked', () => { after(() => { throw new Error('a leak'); }); it('passes', () => {}); });
it('fails', () => { throw new Error(); });
`), "test/file-hook.js::passes passed", "test/fine.js::passes passed", "test/suite-hook.js::fails failed", "test/suite-hook.js::hooked > passes passed")
	for name, pkg := range report.Packages {
		if pkg.Failed == (name == "test/fine.js") {
			t.Errorf("%s ended as %+v", name, pkg)
		}
	}
}

func TestCanariesHideNoFailureOfARootHookUnderMocha(t *testing.T) {
	report := runWithCanaries(t, projectOf("mocha", `
-- test/a.js --
after(() => { throw new Error('a leak'); });
it('passes', () => {});
`), "test/a.js::passes passed")
	if pkg := report.Packages["test/a.js"]; !pkg.Failed || !strings.Contains(pkg.Output, "a leak") {
		t.Errorf("got %+v", pkg)
	}
}

func TestCanariesHideNoFailureOfAGlobalTeardown(t *testing.T) {
	t.Parallel()
	for framework, files := range map[string]string{
		"jest": `
-- jest.config.js --
module.exports = { globalTeardown: './down.js' };
-- down.js --
module.exports = () => { throw new Error('a leak'); };
`,
		"vitest": `
-- vitest.config.mjs --
export default { test: { globals: true, globalSetup: './down.mjs' } };
-- down.mjs --
export function teardown() { throw new Error('a leak'); }
`,
	} {
		t.Run(framework, func(t *testing.T) {
			report := runWithCanaries(t, projectOf(framework, files+"-- a.test.js --\nit('passes', () => {});\n"), "a.test.js::passes passed")
			if pkg := report.Packages["a.test.js"]; !pkg.Failed || !strings.Contains(pkg.Output, "a leak") {
				t.Errorf("got %+v", pkg)
			}
		})
	}
}

func TestAFileThatExitsOnceItsTestsHaveRunHasFinished(t *testing.T) {
	t.Parallel()
	const leavesATimer = "test('passes', (t) => { setInterval(() => {}, 1000); t.end?.(); });\n"
	for framework, archive := range map[string]string{
		"node": `-- package.json --
{"scripts": {"test": "node --test --test-force-exit"}}
-- test/a.js --
const test = require('node:test');
`,
		"tape": projectOf("tape", `
-- test/a.js --
const test = require('tape');
test.onFinish(() => process.exit());
`),
	} {
		t.Run(framework, func(t *testing.T) { runWithCanaries(t, archive+leavesATimer, "test/a.js::passes passed") })
	}
}

func TestAMockedFileSystemLosesNoResult(t *testing.T) {
	report := runWithCanaries(t, `-- package.json --
{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "11.7.5", "mock-fs": "5.5.0"}}
-- test/a.js --
const mock = require('mock-fs'), sign = require('../sign');
describe('mocked', () => {
  before(() => mock({ note: 'kept' }));
  after(() => mock.restore());
  it('signs', () => { sign(-1); });
  it('reads', () => { require('fs').readFileSync('note'); });
});
`, "test/a.js::mocked > reads passed", "test/a.js::mocked > signs passed")
	if !report.Coverage["sign.js"][3] {
		t.Errorf("the tests ran %v", report.Coverage)
	}
}
