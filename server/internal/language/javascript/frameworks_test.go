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
