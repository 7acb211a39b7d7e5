package vary_test

import (
	"strings"
	"testing"
)

const fraction = "test/units.test.js::units > reads fractions"

func TestAPatchFittedToTheReproducerShowsItsNeighboursUnchanged(t *testing.T) {
	request := patched(t, units, fraction, "units.js", "  const scale", "  if (text === '1.5k') return 1500\n  if (text.length === 4000) {\n    return 0\n  }\n  const scale")
	request.CheckTests = true
	result := find(t, request)
	first := wantExample(t, result, `changed: units.parse("1.5k"): 1000 → 1500 (the reproducer)`)
	wantExample(t, result, "as before: ", `.5k"): `, `(the reproducer, with "1.5k" as `)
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
	row := wantExample(t, result, "changed: ", `(from units > 7k, with "7k" as `)
	wantTests(t, result, row, "assert.strictEqual("+row.GetCall()+", "+row.GetAfter()+");")
}

func TestStateIsSeenThroughLaterCalls(t *testing.T) {
	request := patched(t, shop, "test/cart.test.js::adding twice", "cart.js", "this.#items.set(item, count)", "if (count > 0) this.#items.set(item, this.count(item) + count)")
	request.CheckTests, request.Count = true, 5
	result := find(t, request)
	first := wantExample(t, result, `changed: cart.add("tea", 3); cart.count("tea"): 3 → 5 (the reproducer)`)
	wantExample(t, result, `cart.add("tea", 0); cart.count("tea"): 0 → 2`)
	wantTests(t, result, first, "  await cart.add('tea', 2);\n  await cart.add('tea', 3);\n  assert.strictEqual(cart.count('tea'), 5);")
}

func TestAHandlerIsShownByItsRequestAndAnswer(t *testing.T) {
	request := patched(t, shop, "test/web.test.js::an order of another", "web.js", "  response.end(",
		"  if (id === '1' && request.headers.user !== owners[id]) return response.writeHead(403).end('not yours');\n  response.end(")
	request.CheckTests, request.Count = true, 6
	result := find(t, request)
	first := wantExample(t, result, `fetch("http://127.0.0.1/orders/1", { headers: { user: "bob" } }): 200 order 1 → 403 not yours (the reproducer)`)
	wantExample(t, result, "as before: ", `user: "bob" } }): 200 order`, `(the reproducer, with "/orders/1" as `)
	wantTests(t, result, first, "assert.strictEqual(got.status, 403);")
}

func TestATestFileThatDoesNotLoadIsAGapAndNoQuestion(t *testing.T) {
	result := find(t, patched(t, shop, "test/cart.test.js::adding twice", "cart.js", "class Cart", "class Basket"))
	if !strings.Contains(linesOf(result), "Could not look at test/cart.test.js: it does not load: SyntaxError") {
		t.Error("the gap is not named")
	}
}
