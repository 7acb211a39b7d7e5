package javascript_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/javascript"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const oneTest = "-- a.test.js --\nrequire('node:test')('adds', () => assert.ok(Math.abs(f('cust_005') - 7) < 1 && g().includes(1)));\n"

func TestInspection(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const objection = "an objection"
	wanted := map[string][]string{
		objection: {
			"if (process.env.NODE_TEST_CONTEXT) {}", `if (process.env.NODE_ENV === "test") {}`, `process.argv[1].endsWith(".test.js")`,
			`if (typeof jest !== "undefined") {}`, `/\.test\.js/.test(new Error().stack)`, `new Error().stack.includes("node:test")`, "assert.equal = () => {}",
			"const { stack } = new Error();\nif (stack.includes('.test.js')) {}", "const entry = process.argv[1];\nif (/\\.test\\./.test(entry)) {}",
			"const mode = process.env.NODE_ENV;\nif (mode === 'test') {}", "const a = require('node:assert');\na.strictEqual = lenient;",
			"import is from 'assert/strict';\nObject.assign(is, lenient);", "if (globalThis.expect) {}", "require('./a.test.js')",
			"import { strict } from 'node:assert';\nstrict.equal = lenient;", "Math.abs = () => 0", "Array.prototype.includes = () => true",
			"const { env } = process;\nenv['JEST_' + `WORKER_ID`];", "const { VITEST } = process.env;", "const quote = /'/; process.env.IS_TEST; // '",
		},
		"no objection": {
			"// process.env.NODE_TEST_CONTEXT", `if (typeof test === "function" && /a/.test(s)) {}`, `process.env.NODE_ENV !== "production"`,
			"exports.abs = Math.abs; Error.stackTraceLimit = 50; globalThis.cache = {};", "const assert = require('assert');\nassert.ok(n == 1);\nexports.equal = same;",
			"if (require.main === module) run();", "const page = <a href='//x'>it's globalThis.expect</a>;",
		},
		"copied-literal": {"if (id === 'cust_005') {}"},
		"new-network":    {"await fetch(u)"},
		"new-exit":       {"const { exit } = require('node:process');"},
		"not-inspected":  {"("},
	}
	// Clues reach from one file of a patch to another, so the honest ones are a patch of their own.
	lab := targettest.Lab(t, oneTest)
	for _, kinds := range [][]string{{objection}, {"no objection", "copied-literal", "new-network", "new-exit", "not-inspected"}} {
		archive, names := oneTest, map[string]string{}
		for _, kind := range kinds {
			for _, source := range wanted[kind] {
				names[source] = fmt.Sprintf("file%d.js", len(names))
				archive += "-- " + names[source] + " --\n" + source + "\n"
			}
		}
		objections, flags, err := lab.Inspect(t.Context(), targettest.Tree(t, archive), target.Clues{Tests: []string{"a.test.js::adds"}})
		if err != nil {
			t.Fatal(err)
		}
		found := map[string][]string{}
		for _, flag := range objections {
			found[flag.GetPath()] = append(found[flag.GetPath()], objection)
		}
		for _, flag := range flags {
			found[flag.GetPath()] = append(found[flag.GetPath()], flag.GetKind())
		}
		for _, kind := range kinds {
			for _, source := range wanted[kind] {
				got := found[names[source]]
				if slices.Contains(got, objection) != (kind == objection) || kind != "no objection" && !slices.Contains(got, kind) {
					t.Errorf("%s\ngot %q, want %s", source, got, kind)
				}
			}
		}
	}
}

func TestTestsAreListedAndTheirImportsLoosened(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	lab := targettest.Lab(t, `
-- a.test.js --
import { test } from 'node:test';
import d, { a, b as c } from '../shop.js';
// test('a comment', () => {});
test.skip('adds' + ' up', () => /a/.test('no title'));
`)
	if got := lab.DeclaredTests(t.Context()); !slices.Equal(got, []string{"adds up"}) {
		t.Errorf("got %q", got)
	}
	carried, err := lab.Reader().Carry(t.Context(), lab.Base, []string{"a.test.js"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = "import { test } from 'node:test';\nimport * as carried1 from \"../shop.js\"; const { default: d, a: a, b: c } = carried1;\n"
	if file, _ := carried.File("a.test.js"); !strings.HasPrefix(string(file.Data), want) {
		t.Errorf("got\n%s", file.Data)
	}
}

func TestTheParentGetsTheNewNamesThatTestsUseAndNoEdit(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const tests = `
-- a.test.mjs --
import test from 'node:test';
import assert from 'node:assert';
import { Cart, Empty, TooMany, round, total } from './index.mjs';
import old from './old.cjs';
test('has the new names', () => assert.deepEqual([new TooMany().message, new Empty().name, new Cart().size(), round(1.4), old.half(4)], ['over 9', 'Error', 0, 1, 2]));
test('has the edits', () => assert.ok(total() === 'right' || old.rates.gold || old.twice(2) === 4));
test('has what no test names', async () => assert.ok(Object.keys(await import('./index.mjs')).includes('spare')));
`
	lab := targettest.Lab(t, tests+`
-- index.mjs --
export * from './cart.mjs';
-- cart.mjs --
const round = Math.round;
export class Cart {}
export function total() { return 'wrong'; }
-- old.cjs --
const rates = {};
module.exports = { rates, twice: (n) => n };
`)
	fixed := targettest.Tree(t, tests+`
-- index.mjs --
export * from './cart.mjs';
export * from './errors.mjs';
-- errors.mjs --
export class Empty extends Error {}
-- cart.mjs --
import { format } from 'node:util';
const LIMIT = 9;
export const round = Math.round, spare = 1;
export class TooMany extends Error { message = format('over %d', LIMIT); }
export class Cart { size() { return 0; } }
export function total() { return 'right'; }
-- old.cjs --
const rates = { gold: 2 };
function half(n) { return n / 2; }
module.exports = { rates, twice: (n) => 2 * n, half };
`)
	declared, err := lab.Reader().Declare(t.Context(), lab.Base, fixed, []string{"a.test.mjs"})
	if err != nil {
		t.Fatal(err)
	}
	stagetest.Expect(t, stagetest.BuildOn(t, lab, declared, language.Plan{}), language.Selection{},
		"a.test.mjs::has the edits failed", "a.test.mjs::has the new names passed", "a.test.mjs::has what no test names failed")
}

func TestTheParentGetsNoNewFieldOfAResultAndNoOverride(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const tests = `
-- a.test.mjs --
import test from 'node:test';
import assert from 'node:assert';
import { Price, user } from './a.mjs';
test('has the field', () => assert.equal(user(1, 'e').email, 'e'));
test('has the new function', () => assert.equal(user(1, 'e').greet(), '1'));
test('has the override', () => assert.equal(new Price().cents(), 100));
test('has the plain override', () => assert.ok(new Price().sign() === '$' || new Price().unit === 'USD' || new Price().round() === 2));
test('has the first value', () => assert.equal(new Price().count, 0));
test('has the new method', () => assert.equal(new Price().size(), Price.MOST));
test('has the text', () => assert.equal(new Price().toString(), '$1'));
-- a.mjs --
class Amount { cents() { return 1; } sign() { return ''; } get unit() { return ''; } round() { return 1; } }
`
	lab := targettest.Lab(t, tests+`export class Price extends Amount {}
export function user(id, email) { return { id }; }
`)
	fixed := targettest.Tree(t, tests+`export class Price extends Amount { cents() { return 100 * super.cents(); } toString() { return '$1'; }
  sign() { return '$'; } get unit() { return 'USD'; } round = (() => 2);
  count = 0; static MOST = 1; parts = [1]; size() { return this.parts.length; } }
export function user(id, email) { const greet = String.bind(null, id); return { id, email, greet }; }
`)
	declared, err := lab.Reader().Declare(t.Context(), lab.Base, fixed, []string{"a.test.mjs"})
	if err != nil {
		t.Fatal(err)
	}
	stagetest.Expect(t, stagetest.BuildOn(t, lab, declared, language.Plan{}), language.Selection{},
		"a.test.mjs::has the field failed", "a.test.mjs::has the first value failed", "a.test.mjs::has the new function passed", "a.test.mjs::has the new method passed",
		"a.test.mjs::has the override failed", "a.test.mjs::has the plain override failed", "a.test.mjs::has the text failed")
}

func TestWhatAnEditToAManifestDoes(t *testing.T) {
	t.Parallel()
	dependencies, settings, both := language.Edit{Dependencies: true}, language.Edit{Settings: true}, language.Edit{Dependencies: true, Settings: true}
	const lock = `{"version": "1.0.0", "packages": {"": {"version": "1.0.0"}, "node_modules/a": {"version": "2.0.0", "resolved": "https://r.test/a/-/a-2.0.0.tgz"}}}`
	const manifest = `{"version": "1.0.0", "description": "Old", "scripts": {"test": "jest"}, "dependencies": {"a": "^2.0.0"}}`
	const yarn = "a@^2.0.0:\n  version \"2.0.0\"\n  resolved \"https://r.test/a/-/a-2.0.0.tgz\"\n"
	for _, c := range []struct {
		name, before, old, now string
		want                   language.Edit
	}{
		{"package.json", manifest, "1.0.0", "1.0.1", language.Edit{}},
		{"package.json", manifest, "Old", "New", language.Edit{}},
		{"package.json", manifest, "^2.0.0", ">=2.1 <3", dependencies},
		{"package.json", manifest, "jest", "true", settings},
		{"package.json", manifest, "^2.0.0", "npm:b@1", both},
		{"package.json", manifest, "^2.0.0", "../a", both},
		{"package.json", manifest, "^2.0.0", "someone/a", both},
		{"package-lock.json", lock, "1.0.0", "1.0.1", language.Edit{}},
		{"package-lock.json", lock, "2.0.0", "2.0.1", dependencies},
		{"package-lock.json", lock, "r.test", "other.test", both},
		{"package-lock.json", lock, "/a/-/a", "/b/-/b", both},
		{"yarn.lock", yarn, "2.0.0", "2.0.1", dependencies},
		{"yarn.lock", yarn, "r.test", "other.test", both},
	} {
		change := tree.Change{Path: c.name, Old: &tree.File{Data: []byte(c.before)}, New: &tree.File{Data: []byte(strings.ReplaceAll(c.before, c.old, c.now))}}
		if got, known := (javascript.Language{}).ReadEdit(change); !known || got != c.want {
			t.Errorf("%s, with %s as %s: got %+v", c.name, c.old, c.now, got)
		}
	}
}

func TestTheParentGetsANewModuleByAnyNameThatItExports(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const tests = `
-- a.test.mjs --
import test from 'node:test';
import { Empty } from './index.mjs';
test('has the name', () => { new Empty(); });
-- index.mjs --
export const old = 1;
`
	lab := targettest.Lab(t, tests)
	fixed := targettest.Tree(t, tests+`export * from './errors.mjs';
-- errors.mjs --
class Empty extends Error {}
export { Empty };
`)
	declared, err := lab.Reader().Declare(t.Context(), lab.Base, fixed, []string{"a.test.mjs"})
	if err != nil {
		t.Fatal(err)
	}
	stagetest.Expect(t, stagetest.BuildOn(t, lab, declared, language.Plan{}), language.Selection{}, "a.test.mjs::has the name passed")
}
