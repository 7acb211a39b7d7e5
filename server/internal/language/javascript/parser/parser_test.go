package parser_test

import (
	"maps"
	"testing"
	"testing/fstest"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/javascript/parser"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestEachDialectIsReadAwayFromTheTarget(t *testing.T) {
	t.Parallel()
	needs.Program(t, "node")
	const double = `
const { parse, walk, splice, serve } = require('../parser/parse.cjs');
if (require('fs').readdirSync('/work').length > 0) throw new Error('the target is here');
serve((files) => Object.fromEntries(Object.entries(files).map(([name, source]) => {
  const file = parse(name, source), edits = [];
  if (file) walk(file, ({ type, start, end, value }) => { if (type === 'NumericLiteral') edits.push({ start, end, text: String(2 * value) }); });
  return [name, file ? splice(source, edits) : 'unread'];
})));`
	program := parser.Program{Folder: "double", Scripts: fstest.MapFS{"main.cjs": {Data: []byte(double)}}}
	lab := targettest.Lab(t, "-- a.test.js --\nrequire('node:test')\n")
	files := map[string]string{
		"a.js": "'😀 1'; /1/; return 1 // 1", "b.jsx": "<a b={1}>1</a>", "c.ts": "class A { constructor(@b() c = <number>1) {} }",
		"d.tsx": "const a: B = <a>{1}</a>", "flow.js": "function f(a: ?number = 1) {}", "broken.js": "(1",
	}
	want := map[string]string{
		"a.js": "'😀 1'; /1/; return 2 // 1", "b.jsx": "<a b={2}>1</a>", "c.ts": "class A { constructor(@b() c = <number>2) {} }",
		"d.tsx": "const a: B = <a>{2}</a>", "flow.js": "function f(a: ?number = 2) {}", "broken.js": "unread",
	}
	var got map[string]string
	if err := program.Ask(t.Context(), lab.Reader(), "main.cjs", files, &got); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
