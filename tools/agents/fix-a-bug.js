// Plays an agent whose first fix is too narrow. Run it in an empty folder, with patchlane on PATH.
import assert from "node:assert/strict";
import { connect, startRepository, write } from "./standing.js";

const whole = (factor) => `n, err := strconv.Atoi(number)\n\t\treturn n * ${factor}, err`;
const fractional = (factor) => `n, err := strconv.ParseFloat(number, 64)\n\t\treturn int(n * ${factor}), err`;
const units = (thousands, millions) => `package units

import (
	"strconv"
	"strings"
)

// Parse reads a count such as "12", "3k" or "2m".
func Parse(s string) (int, error) {
	if number, ok := strings.CutSuffix(s, "k"); ok {
		${thousands(1000)}
	}
	if number, ok := strings.CutSuffix(s, "m"); ok {
		${millions(1000000)}
	}
	return strconv.Atoi(s)
}
`;
const test = (name, cases) => `package units

import "testing"

func ${name}(t *testing.T) {
${Object.entries(cases)
  .map(([text, want]) => `\tif got, err := Parse("${text}"); got != ${want} {\n\t\tt.Errorf("got %d, %v", got, err)\n\t}\n`)
  .join("")}}
`;

startRepository({
  "go.mod": "module example.com/units\n\ngo 1.22\n",
  "units.go": units(whole, whole),
  "units_test.go": test("TestWhole", { 12: 12, "3k": 3000, "2m": 2000000 }),
});
const { client, finish } = await connect();

write({ "fraction_test.go": test("TestFraction", { "1.5k": 1500 }) });
assert.match(await finish("reproduce"), /^Reproduced[^]*TestFraction[^]*invalid syntax/);

write({ "units.go": units(fractional, whole) });
assert.match(await finish("verify"), /as before: Parse\("1\.5m"\)/);

write({ "fraction_test.go": test("TestFraction", { "1.5k": 1500, "1.5m": 1500000 }), "units.go": units(fractional, fractional) });
const last = await finish("verify");
assert.match(last, /^Verdict: verified/);
assert.doesNotMatch(last, /as before: Parse\("1\.5m"\)/);
await client.close();
