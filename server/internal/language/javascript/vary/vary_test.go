package vary_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/verify/examples"
)

const fraction = "test/units.test.js::units > reads fractions"

func TestAPatchFittedToTheReproducerShowsItsNeighboursUnchanged(t *testing.T) {
	request := patched(t, units, fraction, "units.js", "  const scale", "  if (text === '1.5k') return 1500\n  if (text.length === 4000) {\n    return 0\n  }\n  const scale")
	request.CheckTests = true
	result := find(t, request)
	first := wantExample(t, result, `changed: units.parse("1.5k"): 1000 → 1500 (the reproducer)`)
	second := wantExample(t, result, `as before: units.parse("1.6k"): 1000 (the reproducer, with "1.5k" as "1.6k")`)
	if slices.Index(result.Examples, first) != 0 || slices.Index(result.Examples, second) != 1 {
		t.Error("the reproducer should come first, and then its nearest neighbour")
	}
	wantTests(t, result, first, `assert.strictEqual(units.parse('1.5k'), 1500);`)
	if !strings.Contains(linesOf(result), "None reached units.js:8.") {
		t.Error("the line that nothing runs is not named")
	}
	request.CheckTests = false
	if linesOf(find(t, request)) != linesOf(result) {
		t.Error("a second look gave other examples")
	}
}

func TestANewCrashAndANewHangAreQuestionsAndAWrittenTypeErrorIsNot(t *testing.T) {
	result := find(t, patched(t, units, fraction, "units.js", "parseInt(text, 10)", "parseFloat(text)", "  if (text === '')",
		"  if (text[0].trim() === '-') throw new TypeError('a sign is not defined')\n  while (text === '12 ');\n  if (text === '')"), "new-crash", "new-hang")
	wantExample(t, result, `crashes: units.parse(""): Error: nothing to parse → TypeError: Cannot read properties of undefined`)
	wantExample(t, result, `hangs: units.parse("12 ")`)
	wantExample(t, result, "changed: ", "→ TypeError: a sign is not defined")
	if len(result.Questions) > 0 && (result.Questions[0].GetPath() != "units.js" || result.Questions[0].GetLine() != 5) {
		t.Errorf("the question is %v", result.Questions[0])
	}
}

func TestWhatEndsTheProcessIsSeenAndOnlyAnAccidentIsAQuestion(t *testing.T) {
	for _, row := range []struct{ name, code, want string }{
		{"a fault", "process.kill(process.pid, 'SIGSEGV')", "crashes: %s: 13 → fatal: segmentation fault"},
		{"a kill", "process.kill(process.pid, 'SIGKILL')", "changed: %s: 13 → ends the process"},
		{"a rejection that nothing handles", "Promise.resolve().then(() => text.no.such)", "crashes: %s: 13 → TypeError: Cannot read"},
		{"a short timer", "setTimeout(() => text.no.such, 10)", "crashes: %s: 13 → TypeError: Cannot read"},
		{"a frozen object", "Object.freeze([]).push(1)", "crashes: %s: 13 → TypeError: Cannot add property"},
		{"a class without new", "(class A {})()", "crashes: %s: 13 → TypeError: Class constructor"},
		{"an object with no prototype", "return text + Object.create(null)", "crashes: %s: 13 → TypeError: Cannot convert object"},
	} {
		t.Run(row.name, func(t *testing.T) {
			var kinds []string
			if strings.HasPrefix(row.want, "crashes") {
				kinds = []string{"new-crash"}
			}
			request := patched(t, units, fraction, "units.js", "  const scale", "  if (text === '13') "+row.code+"\n  const scale")
			wantExample(t, find(t, request, kinds...), fmt.Sprintf(row.want, `units.parse("13")`))
		})
	}
}

func TestAStrayTimerIsNotChargedToALaterTrial(t *testing.T) {
	const project = `
-- package.json --
{"scripts": {"test": "node --test"}}
-- wait.js --
exports.wait = (name) => new Promise((resolve) => setTimeout(resolve, 200, name))
exports.leave = () => { setTimeout(() => { throw new Error('stray') }, 100) }
exports.doom = () => { setTimeout(() => process.abort(), 100) }
-- test/wait.test.js --
const { test } = require('node:test')
const { wait, leave, doom } = require('../wait')

test('leaves', () => { leave() })
test('waits', async () => { await wait('ann') })
test('dooms', () => { doom() })
`
	request := patched(t, project, "", "wait.js", "200, name", "200, name + name")
	workspace, err := request.Lab.Open(t.Context(), examples.Role, request.Before)
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	program, err := workspace.Instrument(t.Context(), example.Subject{Files: request.Before, Other: request.After, Changed: map[string][]int{"wait.js": {1}}, Touched: map[string][]int{"wait.js": {1}}})
	if err != nil {
		t.Fatal(err)
	}
	trial := func(position string) example.Trial {
		return example.Trial{Test: "test/wait.test.js::" + position, Calls: 9, TimeoutMillis: 5000}
	}
	// Only a fresh trial is safe from a timer that ends the process, and only fresh trials make a question.
	for _, batch := range []example.Batch{{Trials: []example.Trial{trial("0"), trial("1")}}, {Trials: []example.Trial{trial("2"), trial("1")}, Fresh: true}} {
		batch.Deadline, batch.MemoryBytes = time.Now().Add(time.Minute), 250<<20
		runs, err := program.Run(t.Context(), batch)
		if err != nil || len(runs[0].Calls) != 1 || len(runs[1].Calls) != 1 || runs[1].Calls[0].Result != `"ann"` {
			t.Errorf("the runs are %+v, with error %v", runs, err)
		}
	}
}

func TestTheReproducersOwnCrashOneStepAwayIsAQuestion(t *testing.T) {
	request := patched(t, units, "test/units.test.js::units > has no initial for one name", "units.js", "=> name", "=> name === 'Ada' ? '' : name")
	wantExample(t, find(t, request, "same-crash"), "still crashes: units.initial(", "(the reproducer, with")
}

func TestAGuardAgainstNullAloneStillCrashesOnUndefined(t *testing.T) {
	request := patched(t, units, "test/units.test.js::units > refuses no list", "units.js", "=> list.length", "=> { if (list === null) throw new Error('no list'); return list.length }")
	request.CheckTests = true
	result := find(t, request, "same-crash")
	wantExample(t, result, "still crashes: units.length(undefined)")
	wantTests(t, result, wantExample(t, result, "units.length(null)"), `assert.throws(() => units.length(null), { message: "no list" });`)
}

func TestAChangedConstantIsSeenThroughARowOfATable(t *testing.T) {
	request := patched(t, units, fraction, "units.js", "KILO = 1000", "KILO = 1500")
	request.CheckTests = true
	result := find(t, request)
	row := wantExample(t, result, `changed: units.parse("-12k"): -12000 → -18000 (from units > 12, with "12" as "-12k")`)
	wantExample(t, result, `changed: units.parse("7k"): 7000 → 10500 (from units > 7k)`)
	wantTests(t, result, row, `assert.strictEqual(units.parse("-12k"), -18000);`)
}

func TestASuiteThatUsesUpItsTableIsDeclaredOnce(t *testing.T) {
	const project = `
-- package.json --
{"scripts": {"test": "node --test"}}
-- sum.js --
exports.sum = (a, b) => a - b
-- test/sum.test.js --
const assert = require('node:assert')
const { describe, it } = require('node:test')
const { sum } = require('../sum')

const rows = [[2, 3, 5]]
describe('sum', () => describe('rows', () => {
  for (const row of rows) {
    const want = row.pop()
    it('adds', () => assert.equal(sum(...row), want))
  }
}))
`
	result := find(t, patched(t, project, "test/sum.test.js::sum > rows > adds", "sum.js", "a - b", "a + b"))
	wantExample(t, result, "changed: sum(2, 3): -1 → 5 (the reproducer)")
	wantExample(t, result, "as before: sum(2, 0): 2")
}

func TestStateIsSeenThroughLaterCalls(t *testing.T) {
	request := patched(t, shop, "test/cart.test.js::adding twice", "cart.js", "this.#items.set(item, count)", "if (count > 0) this.#items.set(item, this.count(item) + count)")
	request.CheckTests, request.Count = true, 5
	result := find(t, request)
	first := wantExample(t, result, `changed: cart.add("tea", 3); cart.count("tea"): 3 → 5 (the reproducer)`)
	wantExample(t, result, `changed: cart.add("tea", -1); cart.count("tea"): -1 → 2 (the reproducer, with 3 as -1)`)
	wantTests(t, result, first, "  await cart.add('tea', 2);\n  await cart.add('tea', 3);\n  assert.strictEqual(cart.count('tea'), 5);")
}

func TestAHandlerIsShownByItsRequestAndAnswer(t *testing.T) {
	request := patched(t, shop, "test/web.test.js::an order of another", "web.js", "  response.end(",
		"  if (id === '1' && request.headers.user !== owners[id]) return response.writeHead(403).end('not yours');\n  response.end(")
	request.CheckTests, request.Count = true, 6
	result := find(t, request)
	first := wantExample(t, result, `fetch("http://127.0.0.1/orders/1", { headers: { user: "bob" } }): 200 order 1 → 403 not yours (the reproducer)`)
	wantExample(t, result, "as before: ", `/orders/2"`, "200 order 2")
	wantTests(t, result, first, "assert.strictEqual(got.status, 403);")
}

func TestATestFileThatDoesNotLoadIsAGapAndNoQuestion(t *testing.T) {
	result := find(t, patched(t, shop, "test/cart.test.js::adding twice", "cart.js", "class Cart", "class Basket"))
	if !strings.Contains(linesOf(result), "Could not look at test/cart.test.js: it does not load: SyntaxError") {
		t.Error("the gap is not named")
	}
}
