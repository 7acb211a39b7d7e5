package javascript_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
)

func TestNodeConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	languagetest.Run(t, languagetest.Project{
		Archive: `
-- sign.js --
module.exports = (n) => {
  if (n < 0) {
    return -1;
  }
  return 1;
};
-- test/sign.js --
const test = require('node:test'), sign = require('../sign');
test('passes', () => { sign(1); });
test.skip('skips', () => {});
-- test/other.js --
const test = require('node:test');
test('fails', () => { throw new Error('the total is wrong'); });
test('twin', () => { throw new Error(); });
test('twin', () => {});
`,
		Passes: "passes", Fails: "fails", Skips: "skips", Namesake: "twin",
		Source: "sign.js", Ran: 5, NotRan: 3, Broken: "-- sign.js --\n(\n",
	})
}
