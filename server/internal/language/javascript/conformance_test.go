package javascript_test

import (
	"fmt"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
)

// Each framework is at one version throughout these tests, so that it is fetched once.
var manifests = map[string]string{
	"node":   `{"scripts": {"test": "node --test"}}`,
	"jest":   `{"scripts": {"test": "jest --coverage --bail"}, "devDependencies": {"jest": "29.7.0"}}`,
	"vitest": `{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3.2.4"}}`,
	"mocha":  `{"scripts": {"test": "nyc mocha --bail -R spec"}, "devDependencies": {"mocha": "11.7.5"}}`,
	"tape":   `{"scripts": {"test": "run-s lint unit", "unit": "tape 'test/*.js' | faucet"}, "devDependencies": {"tape": "5.9.0"}}`,
	"ava":    `{"scripts": {"test": "xo && npm run unit", "unit": "c8 ava"}, "devDependencies": {"ava": "6.4.1"}}`,
}

func projectOf(framework, files string) string {
	return fmt.Sprintf("-- package.json --\n%s\n%s", manifests[framework], files)
}

const signSource = `
-- sign.js --
module.exports = (n) => {
  if (n < 0) {
    return -1;
  }
  return 1;
};
`

func conforms(t *testing.T, framework string, project languagetest.Project) {
	t.Helper()
	t.Parallel()
	needs.Program(t, "npm")
	project.Archive = projectOf(framework, project.Archive)
	project.Passes, project.Fails, project.Skips, project.Namesake = "passes", "fails", "skips", "twin"
	if project.Source == "" {
		project.Archive += signSource
		project.Source, project.Ran, project.NotRan = "sign.js", 5, 3
	}
	project.Broken = "-- " + project.Source + " --\n(\n"
	languagetest.Run(t, project)
}

// usualTests are for the frameworks in which a test fails by throwing.
func usualTests(head string) string {
	return fmt.Sprintf(`
-- test/sign.test.js --
%[1]s const sign = require('../sign');
it('passes', () => { sign(1); });
it.skip('skips', () => {});
-- test/other.test.js --
%[1]s
it('fails', () => { throw new Error('the total is wrong'); });
it('twin', () => { throw new Error(); });
it('twin', () => {});
`, head)
}

func TestNodeConforms(t *testing.T) {
	conforms(t, "node", languagetest.Project{Archive: usualTests("const it = require('node:test');")})
}

func TestJestConforms(t *testing.T) {
	conforms(t, "jest", languagetest.Project{Archive: usualTests("")})
}

func TestMochaConforms(t *testing.T) {
	conforms(t, "mocha", languagetest.Project{Archive: usualTests("")})
}

func TestVitestConformsWithTypeScript(t *testing.T) {
	conforms(t, "vitest", languagetest.Project{
		Source: "sign.ts", Ran: 9, NotRan: 7,
		Archive: `
-- sign.ts --
interface Unused {
  n: number;
}

export function sign(n: number): number {
  if (n < 0) {
    return -1;
  }
  return 1;
}
-- test/sign.test.ts --
import { it } from 'vitest';
import { sign } from '../sign';
it('passes', () => { sign(1); });
it.skip('skips', () => {});
-- test/other.test.ts --
import { it } from 'vitest';
it('fails', () => { throw new Error('the total is wrong'); });
it('twin', () => { throw new Error(); });
it('twin', () => {});
`})
}

func TestTapeConforms(t *testing.T) {
	conforms(t, "tape", languagetest.Project{Archive: `
-- test/sign.js --
const test = require('tape'), sign = require('../sign');
test('passes', (t) => { t.equal(sign(1), 1); t.end(); });
test('skips', { skip: true }, (t) => t.end());
-- test/other.js --
const test = require('tape');
test('fails', (t) => { t.fail('the total is wrong'); t.end(); });
test('twin', (t) => { t.fail(); t.end(); });
test('twin', (t) => t.end());
`})
}

func TestAVAConforms(t *testing.T) {
	conforms(t, "ava", languagetest.Project{
		Exempt: map[languagetest.Check]string{
			languagetest.Canaries: "only its printed report is read", languagetest.Coverage: "only its printed report is read",
			languagetest.Namesakes: "AVA refuses them",
		},
		Archive: `
-- test/sign.js --
const test = require('ava'), sign = require('../sign');
test('passes', (t) => t.is(sign(1), 1));
test.skip('skips', () => {});
-- test/other.js --
const test = require('ava');
test('fails', (t) => t.fail('the total is wrong'));
`})
}
