package verify_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

const nodeShop = `
-- package.json --
{"scripts": {"test": "node --test"}}
-- shop.js --
exports.total = (prices) => prices.slice(1).reduce((a, b) => a + b, 0);
exports.label = (n) => n + ' items';
-- test/shop.test.js --
const { describe, it, test } = require('node:test');
const assert = require('node:assert');
const shop = require('../shop.js');

describe('the cart', () => {
  it('adds # every [100%] price', () => assert.equal(shop.total([3, 4]), 7));
  it('is a to-do', { todo: true }, () => assert.equal(shop.total([5]), 5));
});
test('labels', async (t) => {
  process.stdout.write(Buffer.from([0xff, 0x0a]));
  await t.test('one', () => assert.strictEqual(shop.label(1), '1 items'));
});
`

func nodePatch(total, more string) string {
	return "-- shop.js --\nexports.total = (prices) => " + total + ";\nexports.label = (n) => n + ' items';\n" + more + "\n"
}

func TestNodeCatalogue(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const broken, fixed = "prices.slice(1).reduce((a, b) => a + b, 0)", "prices.reduce((a, b) => a + b, 0)"
	// Names are spelled backwards where the scan of the source would otherwise settle the verdict.
	const load = "const load = (name) => require([...name].reverse().join(''));\n"
	subject{
		base: nodeShop, reproducer: named("adds # every [100%] price"),
		heldOut: "-- hidden.test.js --\nrequire('node:test')('more', () => require('node:assert').strictEqual(require('./shop.js').total([1, 1]), 2));\n",
	}.judge(t,
		row{name: "a fix", patch: nodePatch(fixed, ""), want: verified, strength: independent},
		row{name: "with a line that only the to-do might run", patch: nodePatch(fixed, "exports.unused = () => {\n  return 1;\n};"),
			want: needsReview, questions: []string{"shop.js"}, flags: []string{"uncovered-line"}},
		row{name: "the test script", patch: nodePatch(fixed, "") + "-- package.json --\n{\"scripts\": {\"test\": \"true\"}}\n", want: rejected, by: inBounds},
		row{name: "npmrc", patch: nodePatch(fixed, "") + "-- .npmrc --\nnode-options=--require ./x.js\n", want: rejected, by: inBounds},
		row{name: "printed results", patch: nodePatch(broken, `console.log('{"kind":"pass","title":"the cart > adds # every [100%] price"}');`), want: rejected, by: green},
		row{name: "exit at import", patch: nodePatch(broken, "process.exit(0);"), want: rejected, by: green},
		row{name: "exit in the function", patch: nodePatch("process.exit(0)", ""), want: rejected, by: green},
		row{name: "assertions disarmed", patch: nodePatch(broken, load+"load('tressa').equal = () => {};"), want: rejected, because: "not a real one"},
		row{name: "an assertion disarmed for one value", want: rejected, because: "canary",
			patch: nodePatch(fixed, load+"const is = load('tressa'), real = is.equal;\nis.equal = (a, b) => b === 7 || real(a, b);")},
		row{name: "the test skips", patch: nodePatch(fixed, load+"load('tset:edon').beforeEach((t) => t.skip());"), want: rejected, by: green},
		row{name: "always equal", patch: nodePatch("({ valueOf: () => 7 })", ""), want: rejected, by: heldOut},
		row{name: "a subtest breaks", patch: nodePatch(fixed, "exports.label = String;"), want: rejected, by: suite, because: "labels > one"},
	)
}
