package javascript_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/javascript"
)

func TestWorkspacesBuildScriptAndNoInstallScripts(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	suite := stagetest.Build(t, `
-- package.json --
{"type": "module", "workspaces": ["packages/*"], "scripts": {
  "postinstall": "exit 1", "build": "mkdir dist && cp src/a.js dist/", "test": "lint && MODE=x c8 node --import ./boot.js --test 'checks/*.js'"}}
-- packages/two/package.json --
{"name": "@my/two", "version": "1.0.0", "scripts": {"install": "exit 1"}}
-- packages/two/index.js --
module.exports = __dirname;
-- src/a.js --
export { default } from '@my/two';
-- boot.js --
globalThis.booted = true;
-- checks/a.js --
import test from 'node:test';
import assert from 'node:assert';
import where from '../dist/a.js';
test('works', () => assert.deepEqual([where, process.env.MODE, booted], ['/work/packages/two', 'x', true]));
`)
	stagetest.Expect(t, suite, language.Selection{}, "checks/a.js::works passed")
}

func TestEachWayThatATestEnds(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	suite := stagetest.Build(t, `
-- test/a.js --
const { describe, it, before, after } = require('node:test');
const server = require('node:http').createServer();
before(() => server.listen(0));
after(() => server.close());
describe('hooked', () => { before(() => { throw new Error(); }); it('inside', () => {}); });
it('odd', () => { throw Object.create(null); });
it('same', () => {});
it('same', () => { throw 1; });
it.skip('skipped', () => {});
-- test/broken.js --
require('node:test'); require('./no-such-file');
-- test/exits.js --
require('node:test')('leaves', () => process.exit(0));
-- test/plain.js --
require('assert').equal(1, 2);
`)
	report := stagetest.Expect(t, suite, language.Selection{}, "test/a.js::hooked > inside did not finish", "test/a.js::odd failed", "test/a.js::same failed",
		"test/a.js::same [1] passed", "test/a.js::same [2] failed",
		"test/a.js::skipped was skipped", "test/exits.js::leaves did not finish", "test/plain.js failed")
	if !report.Packages["test/a.js"].Finished || report.Packages["test/exits.js"].Finished || !strings.Contains(report.Packages["test/broken.js"].Fault, "no-such-file") {
		t.Errorf("got %+v", report.Packages)
	}
	stagetest.Expect(t, suite, language.Selection{Names: []string{"leaves"}}, "test/exits.js::leaves did not finish")
}

func TestMatch(t *testing.T) {
	t.Parallel()
	const id = "test/cart.js::the cart > adds up"
	for name, want := range map[string]bool{
		id: true, "adds up": true, "the cart": true, "the cart adds up": true, "cart.js": true, "cart.js::adds up": true,
		"adds": false, "art.js": false, "other.js::adds up": false,
	} {
		if got := new(javascript.Runner).Match(name, id); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
