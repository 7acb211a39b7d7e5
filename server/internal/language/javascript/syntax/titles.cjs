// Lists the titles of the tests that some files spell out.
const { parse, walk, serve } = require('../parser/parse.cjs');
const { pathOf, stringOf } = require('./names.cjs');

// Such as "it", "test.serial" or "t.test".
const DECLARES_TEST = /^(it|test|specify|tape)(\.\w+)*$|^(t|st|tap)\.test$/;

serve((/** @type {Record<string, string>} */ files) => {
  const titles = new Set();
  for (const [name, source] of Object.entries(files)) {
    const file = parse(name, source);
    if (!file) continue;
    walk(file, (node) => {
      if (node.type === 'CallExpression' && node.arguments.length > 1 && DECLARES_TEST.test(pathOf(node.callee, new Map()))) titles.add(stringOf(node.arguments[0]));
    });
  }
  return [...titles].filter(Boolean);
});
