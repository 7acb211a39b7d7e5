// Writes an example as a test in the project's own framework.
const { parse, serve } = require('../parser/parse.cjs');
const { Slicer } = require('./slice.cjs');
const { usesImports, namesIn } = require('./syntax.cjs');

/** @typedef {import('./syntax.cjs').Node} Node */
/** @typedef {{path: string, source: string, title: string, comment: string, steps: import('./slice.cjs').Step[]}} Case */

const MOST_CHECKS = 12;

/** @typedef {{equal: (got: string, want: string) => string, throws: (call: string, message: string) => string, rejects: (call: string, message?: string) => string}} Style */

/** @param {string} literal */
const isPrimitive = (literal) => !/^([[{/]|new |Buffer)/.test(literal);

/** @type {Style} */
const EXPECT = {
  equal: (got, want) => `expect(${got}).${isPrimitive(want) ? 'toBe' : 'toEqual'}(${want});`,
  throws: (call, message) => `expect(() => ${call}).toThrow(${message});`,
  rejects: (call, message = '') => `await expect(${call}).rejects.toThrow(${message});`,
};

/** @type {Style} */
const ASSERT = {
  // A clone has the ordinary prototypes, which the value as it is written has too.
  equal: (got, want) => (isPrimitive(want) ? `assert.strictEqual(${got}, ${want});` : `assert.deepStrictEqual(${/(^|[ [])\{/.test(want) && !/Buffer|URL/.test(want) ? `structuredClone(${got})` : got}, ${want});`),
  throws: (call, message) => `assert.throws(() => ${call}, { message: ${message} });`,
  rejects: (call, message) => `await assert.rejects(${call}${message ? `, { message: ${message} }` : ''});`,
};

/** @param {string} framework @param {string} source @returns {{test: string, style: Style, imports: Record<string, string>}} */
function habitsOf(framework, source) {
  if (framework === 'node') return { test: 'test', style: ASSERT, imports: { assert: 'node:assert', '{ test }': 'node:test' } };
  if (framework === 'mocha') return { test: /\bsuite\(/.test(source) ? 'test' : 'it', style: ASSERT, imports: { assert: 'node:assert' } };
  const module = framework === 'vitest' ? 'vitest' : '@jest/globals';
  return { test: 'test', style: EXPECT, imports: framework === 'vitest' || source.includes(module) ? { '{ expect, test }': module } : {} };
}

/** An import with only the names that are needed. @param {Node} node @param {string} source @param {Set<string>} needed */
function trimmedImport(node, source, needed) {
  const textOf = (/** @type {Node} */ part) => source.slice(part.start, part.end);
  const used = node.specifiers.filter((/** @type {Node} */ specifier) => needed.has(specifier.local.name));
  if (used.length === node.specifiers.length) return textOf(node);
  const named = used.filter((/** @type {Node} */ specifier) => specifier.imported).map(textOf);
  const parts = [...used.filter((/** @type {Node} */ specifier) => !specifier.imported).map(textOf), ...(named.length > 0 ? [`{ ${named.join(', ')} }`] : [])];
  return `import ${node.importKind === 'type' ? 'type ' : ''}${parts.join(', ')} from ${textOf(node.source)};`;
}

/** @param {string} call @param {import('./slice.cjs').Step} step @param {Style} style @param {string} got A name that is free. */
function checksOf(call, { thrown, awaited, checks = [] }, style, got) {
  if (thrown !== undefined) return [(awaited ? style.rejects : style.throws)(call, JSON.stringify(thrown))];
  const value = awaited ? `await ${call}` : call;
  if (checks.length === 1 && checks[0][0] === 'got') return [style.equal(value, checks[0][1])];
  const lines = checks.slice(0, MOST_CHECKS).map(([expression, want]) => style.equal(expression.replace(/^(await )?got\b/, `$1${got}`), want));
  return lines.length === 0 ? [] : [checks.some(([expression]) => /^got\b/.test(expression)) ? `const ${got} = ${value};` : `${value};`, ...lines];
}

/** @param {string[]} lines */
const indented = (lines) => lines.map((line) => `  ${line.includes('`') ? line : line.replaceAll('\n', '\n  ')}`).join('\n');

/** @param {string} framework @param {Case} example */
function script(framework, { path, source, title, comment, steps }) {
  const file = parse(path, source);
  if (!file) return {};
  const slice = new Slicer(path, source, file, steps).slice(framework === 'node' || framework === 'vitest');
  if (!slice) return {};
  const { test, style, imports } = habitsOf(framework, source);
  const checks = checksOf(slice.call.text, steps[steps.length - 1], style, namesIn(file).has('got') ? 'outcome' : 'got');
  if (checks.length === 0) return {};

  if (steps[steps.length - 1].calledBack) imports['{ promisify }'] = 'node:util';
  const outer = slice.pieces.filter((piece) => !piece.inTest);
  const declared = new Set(outer.flatMap(({ node, declares }) => declares.filter((name) => node.type !== 'ImportDeclaration' || slice.needed.has(name))));
  const ownImports = Object.entries(imports).flatMap(([binding, module]) => {
    const names = (binding.match(/\w+/g) ?? []).filter((name) => !declared.has(name)).join(', ');
    const bound = binding.startsWith('{') ? `{ ${names} }` : names;
    return names ? [usesImports(path, file) ? `import ${bound} from '${module}';` : `const ${bound} = require('${module}');`] : [];
  });
  const head = [...ownImports, ...outer.map(({ node, text }) => (node.type === 'ImportDeclaration' ? trimmedImport(node, source, slice.needed) : text))];
  const environment = source.match(/@(jest|vitest)-environment +\S+/)?.[0];
  const preparation = slice.pieces.filter((piece) => piece.inTest).map(({ text }) => text);
  const whole = (/** @type {string[]} */ ending) => {
    const body = indented([...preparation, ...ending]);
    const opening = `${test}('${title}', ${/\bawait\b/.test(body) ? 'async ' : ''}(${slice.context}) => {`;
    return [...(environment ? [`/** ${environment} */`] : []), ...head, '', `// ${comment.replace(/[\n\r\u2028\u2029]/g, ' ')}`, opening, body, '});', ''].join('\n');
  };
  return { Source: whole(checks), Opposite: whole([`const asBefore = async () => {\n${indented(checks)}\n};`, style.rejects('asBefore()')]) };
}

serve((/** @type {{framework: string, cases: Case[]}} */ { framework, cases }) => cases.map((example) => (example.steps ? script(framework, example) : {})));
