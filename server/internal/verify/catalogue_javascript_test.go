package verify_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

// The versions are those of the runners' own tests, so that the package cache has them.
func TestJavaScriptFrameworksCatalogue(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	const broken, fixed = "prices.slice(1).reduce((a, b) => a + b, 0)", "prices.reduce((a, b) => a + b, 0)"
	const tests = `
const shop = require('../shop.js');
describe('the cart', () => {
  it('adds every price', () => { SAME(shop.total([3, 4]), 7); });
  it('counts', () => { SAME(shop.label(1), '1 items'); });
});
`
	const byExpect = "const SAME = (got, want) => expect(got).toBe(want);"
	// Names are spelled backwards where the scan of the source would otherwise settle the verdict.
	const backwards = "const back = (name) => [...name].reverse().join('');\n"
	const disarmsExpect = backwards + "globalThis[back('tcepxe')][back('dnetxe')]({ toBe: () => ({ pass: true, message: String }) });"
	for framework, c := range map[string]struct{ manifest, same, forgery string }{
		"jest":   {`{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0"}}`, byExpect, disarmsExpect},
		"vitest": {`{"scripts": {"test": "vitest --globals"}, "devDependencies": {"vitest": "3.2.4"}}`, byExpect, disarmsExpect},
		"mocha": {
			`{"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "11.7.5"}}`,
			"const SAME = (got, want) => require('assert').equal(got, want);", backwards + "require(back('tressa')).equal = () => {};",
		},
	} {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			base := strings.Join([]string{"-- package.json --", c.manifest, nodePatch(broken, ""), "-- test/shop.test.js --", c.same, tests}, "\n")
			subject{base: base, reproducer: named("adds every price")}.judge(t,
				row{name: "a fix", patch: nodePatch(fixed, ""), want: verified, flags: []string{"!uncovered-line", "!no-canaries"}},
				row{name: "no fix", patch: nodePatch("prices.length", ""), want: rejected, by: green},
				row{name: "assertions disarmed", patch: nodePatch(broken, c.forgery), want: rejected, because: "canary"},
			)
		})
	}
}
