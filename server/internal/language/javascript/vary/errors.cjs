// Tells a crash, which the engine raises, from an error that someone wrote.
const { plan } = require('./plan.cjs');
const { isObject, show, withoutAccidents } = require('./values.cjs');

/** @typedef {{outcome: string, result: string, where?: string}} Ending */

// V8's words for a slip, as in "Cannot read properties of undefined (reading 'id')". Its refusals of a
// value, such as "Invalid time value" and "URI malformed", are documented, and so are errors.
const SLIPS = new RegExp([
  '^Cannot (read|write|set|add|delete|(re)?define|destructure|create|access|use \'in\'|assign to read only|mix BigInt)',
  '^Cannot convert (undefined|null|object to primitive|a Symbol|a BigInt)', '^Assignment to constant',
  ' is not (a function|a constructor|an? (\\w+ )?object|(async )?iterable|callable|defined)', '^Spread syntax requires', '^Found non-callable',
  ' called on (null or undefined|non-object|incompatible receiver)', '^Illegal invocation', '^Receiver must be an instance',
  '^Class constructor ', '^Constructor \\w+ requires', '^Must call super', '^Super constructor may only',
  '^Invalid value used (as|in) weak', '^Converting circular structure', '^Do not know how to serialize', '^Reduce of empty array',
  '^Maximum call stack', '^Invalid ((typed )?array length|string length|count value)', '^Offset is outside', '^Division by zero',
].join('|'));

/** Matches a frame: "    at parse (file:///work/units.js:31:7)". */
const FRAME = new RegExp(`^\\s+at .*?${plan.root}/([^:?)]+)[^:]*:(\\d+):\\d+`, 'gm');

const written = new WeakSet();

/** The engine makes its own errors without these globals, so whatever comes through them was written. */
function noteWrittenErrors() {
  for (const name of /** @type {const} */ (['TypeError', 'RangeError', 'ReferenceError'])) {
    const real = globalThis[name];
    const note = (/** @type {Error} */ error) => {
      written.add(error);
      return error;
    };
    /** @type {any} */
    const noting = new Proxy(real, {
      construct: (target, args, subclass) => note(Reflect.construct(target, args, subclass)),
      apply: (target, _, args) => note(Reflect.construct(target, args)),
    });
    real.prototype.constructor = noting;
    globalThis[name] = noting;
  }
}

/** The innermost place in the tree, unless that is in a test: a slip there is not the product's. @param {string} stack */
function placeOf(stack) {
  const [, name, line] = [...stack.matchAll(FRAME)].find((frame) => !frame[1].includes('node_modules/')) ?? [];
  return name && !plan.support.includes(name) ? `${name}:${Number(line) - Number(plan.shifted.includes(name))}` : undefined;
}

/** @param {unknown} error @returns {Ending} */
function endingOf(error) {
  if (!isObject(error) || typeof error.message !== 'string') return { outcome: 'errored', result: `throws ${show(error)}` };
  // An assertion outside a statement of its own, as in a library's helper, has ended the test.
  if ('matcherResult' in error || (error.name === 'AssertionError' && !placeOf(String(error.stack)))) return { outcome: '', result: '' };
  const result = withoutAccidents(`${error.name}: ${error.message.slice(0, 1000)}`);
  const slipped = /^(Type|Range|Reference)Error$/.test(error.name) && !written.has(error) && !error.code && SLIPS.test(error.message);
  const where = slipped ? placeOf(String(error.stack)) : undefined;
  return { outcome: where ? 'crashed' : 'errored', result, where };
}

module.exports = { noteWrittenErrors, endingOf };
