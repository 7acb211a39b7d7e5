// Rewrites the tree in the working folder in place, and says what it found. It runs none of the tree's code.
const fs = require('node:fs');
const path = require('node:path');
const { parse, serve } = require('../parser/parse.cjs');
const { unitsOf, spread, namesFor, stemOf } = require('./changed.cjs');
const { mark, literalsOf, fieldsOf } = require('./marks.cjs');
const { wrapCalls } = require('./sites.cjs');
const { importsOf, isTypeScript, usesImports } = require('./syntax.cjs');

/**
 * @typedef {object} Request
 * @property {string} framework
 * @property {Record<string, number[] | null>} touched
 * @property {Record<string, string>} others The other side's text of each touched file.
 * @property {string[]} product
 * @property {string[]} support The scripts that belong to the tests, test files included.
 * @property {string[]} tests
 * @property {string[]} reproducers The test files that hold the reproducer.
 */
/**
 * What the probe needs to know of the tree.
 * @typedef {object} Plan
 * @property {string} framework
 * @property {string} root
 * @property {import('./sites.cjs').Site[]} sites
 * @property {string[]} support
 * @property {string[]} shifted The files that have gained a first line.
 * @property {string[]} hidden Fields that the other side lacks.
 * @property {string[]} names Those of the changed functions.
 */

const MOST_TEST_FILES = 12;
const MOST_USERS = 20;
// Such a file changes what every module in its process gets.
const NEEDS_OWN_PROCESS = /\b(jest|vi)\.(mock|doMock|unstable_mockModule)\(|@(jest|vitest)-environment/;

/** @type {{Blocks: import('./marks.cjs').Block[], Literals: unknown[], Gaps: {Where: string, Reason: string}[]}} */
const outline = { Blocks: [], Literals: [], Gaps: [] };
/** @type {Plan} */
const plan = { framework: '', root: process.cwd(), sites: [], support: [], shifted: [], hidden: [], names: [] };

/** @param {string} name */
const read = (name) => fs.readFileSync(name, 'utf8');

/** @param {string} name */
function open(name) {
  const source = read(name);
  const file = parse(name, source);
  if (!file) outline.Gaps.push({ Where: name, Reason: 'it does not parse' });
  return file ? [{ name, source, file }] : [];
}

/** @param {string} name @param {string} source */
function save(name, source) {
  if (isTypeScript(name)) plan.shifted.push(name);
  fs.writeFileSync(name, isTypeScript(name) ? source.replace(/^(#!.*\n)?/, '$1// @ts-nocheck\n') : source);
}

/** @param {string} source @param {Iterable<string>} names */
function mentions(source, names) {
  const words = new Set(source.match(/[\w$]+/g));
  return [...names].some((name) => words.has(name));
}

/** @param {Request} request */
function markProduct({ touched, others, product }) {
  const dataFiles = Object.keys(touched).filter((name) => name.endsWith('.json') && stemOf(name) !== 'package');
  /** @type {Set<string>} */
  const data = new Set();
  const load = (/** @type {string} */ name) => open(name).map((script) => ({ ...script, units: unitsOf(script.file, touched[name] ?? []) }));
  const edited = product.filter((name) => name in touched).flatMap(load);
  for (const { name, file, units } of edited) {
    spread(units, data);
    outline.Literals = outline.Literals.concat(literalsOf(name, file));
    plan.hidden.push(...fieldsOf(file).filter((field) => others[name] && !others[name].includes(field)));
  }
  const sources = [...(data.size > 0 ? edited.map(({ name }) => name) : []), ...dataFiles];
  const mayUse = (/** @type {string} */ source) => sources.some((name) => source.includes(stemOf(name))) && (dataFiles.length > 0 || mentions(source, data));
  const users = sources.length > 0 ? product.filter((name) => !(name in touched) && mayUse(read(name))) : [];
  for (const { name, source, file, units } of [...edited, ...users.slice(0, MOST_USERS).flatMap(load)]) {
    spread(units, new Set([...data, ...namesFor(file, dataFiles)]));
    const changed = units.filter((unit) => unit.changed && !unit.isData);
    plan.names.push(...changed.flatMap((unit) => unit.names));
    if (changed.length > 0) save(name, mark(name, source, file, units, outline.Blocks));
  }
}

/** The test files that can share a process, the likeliest to reach the change first. @param {Request} request */
function chooseTests({ tests, reproducers, touched }) {
  const stems = Object.keys(touched).map(stemOf);
  const ranked = tests.map((name) => {
    const source = read(name);
    const likelihood = 4 * Number(reproducers.includes(name)) + 2 * Number(mentions(source, plan.names)) + Number(stems.some((stem) => source.includes(`/${stem}`)));
    return { name, likelihood, alone: NEEDS_OWN_PROCESS.test(source) };
  }).sort((a, b) => b.likelihood - a.likelihood);
  const chosen = ranked.filter((test, index) => index === 0 || !(test.alone || ranked[0].alone)).slice(0, MOST_TEST_FILES);
  const missed = ranked.filter((test) => test.likelihood > 1 && !chosen.includes(test)).map(({ name }) => name);
  if (missed.length > 0) {
    const Where = missed.slice(0, 3).join(', ') + (missed.length > 3 ? ` and ${missed.length - 3} more` : '');
    outline.Gaps.push({ Where, Reason: `only the ${MOST_TEST_FILES} likeliest test files are varied, and one that mocks modules only alone` });
  }
  return chosen.map(({ name }) => name);
}

/** A test file is rewritten to a hidden copy beside it, which no framework loads by itself. @param {string} name */
const copyOf = (name) => path.join(path.dirname(name), `.varied.${path.basename(name)}`);

/** Rewrites test files, and the helpers that they import. @param {string[]} tests @param {string[]} support */
function wrapTests(tests, support) {
  const bare = (/** @type {string} */ name) => name.replace(/(\/index)?(\.[cm]?[jt]sx?)?$/, '');
  const byModule = new Map(support.map((name) => [bare(name), name]));
  const wanted = new Set(tests);
  const wrapped = [];
  for (const name of wanted) {
    const helperAt = (/** @type {string} */ module) => (module.startsWith('.') ? byModule.get(bare(path.join(path.dirname(name), module))) : undefined);
    for (const { source, file } of open(name)) {
      [...importsOf(file).values()].map(helperAt).forEach((helper) => helper && wanted.add(helper));
      const whose = (/** @type {string} */ module) => (helperAt(module) ? 'helper' : /^([.~#]|@\/)/.test(module) || !fs.existsSync(`node_modules/${module}`) && !module.startsWith('node:') ? 'product' : 'foreign');
      save(tests.includes(name) ? copyOf(name) : name, wrapCalls(name, source, file, plan.sites, whose));
      wrapped.push({ name, source, isModule: usesImports(name, file) });
    }
  }
  return wrapped.filter(({ name }) => tests.includes(name));
}

/**
 * The driver is the one test that the framework sees. It takes the first test file's place, where
 * the project's settings are sure to find it, and loads the others as that file would.
 * @param {{name: string, source: string, isModule: boolean}[]} tests
 */
function writeDriver(tests) {
  const [first] = tests;
  const load = (/** @type {string} */ module) => `${first.isModule ? 'import' : 'require'}(${JSON.stringify(module)})`;
  const loaders = tests.map(({ name }) => {
    const relative = path.relative(path.dirname(first.name), copyOf(name));
    return `${JSON.stringify(name)}: () => ${load(`./${relative}`)}`;
  });
  const drive = `async () => { const driver = await ${load(path.join(__dirname, 'driver.cjs'))}; await (driver.default || driver).drive({ ${loaders.join(', ')} }, tools); }`;
  const day = 86400000;
  /** @type {Record<string, string>} */
  const drivers = {
    node: `const tools = {}; (${drive})();`,
    mocha: `const tools = {}; (globalThis.it || globalThis.test)('examples', ${drive}).timeout(0);`,
    jest: `const tools = { mocks: typeof jest === 'undefined' ? undefined : jest }; test('examples', ${drive}, ${day});`,
    vitest: `import { test, vi, expect } from 'vitest'; const tools = { mocks: vi, expect }; test('examples', ${drive}, ${day});`,
  };
  const environment = first.source.match(/@(jest|vitest)-environment +\S+/)?.[0] ?? '';
  fs.writeFileSync(first.name, `/** ${environment} */\n// @ts-nocheck\n${drivers[plan.framework]}\n`);
  plan.support.push(...tests.map(({ name }) => copyOf(name)));
}

serve((/** @type {Request} */ request) => {
  plan.framework = request.framework;
  plan.support = [...request.support];
  markProduct(request);
  const tests = wrapTests(chooseTests(request), request.support);
  if (tests.length > 0) writeDriver(tests);
  fs.writeFileSync(path.join(__dirname, 'plan.json'), JSON.stringify(plan));
  return { ...outline, Driver: tests[0]?.name ?? '' };
});
