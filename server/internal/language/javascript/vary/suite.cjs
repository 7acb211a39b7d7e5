// Stands in for the part of each framework that declares tests, so that one test can be run many times.
const { format } = require('node:util');
const { plan } = require('./plan.cjs');
const { show } = require('./values.cjs');

/** @typedef {{title: string, body: Function, isSuite: boolean, outer?: Entry, declared?: Suite, once?: boolean}} Entry */
/** @typedef {{entries: Entry[], hooks: Record<string, Function[]>, consumes?: boolean}} Suite */
/** @typedef {{mocks?: any, expect?: unknown}} Tools What the real framework lends. */

/** @type {Record<string, string>} */
const HOOKS = {
  before: 'before', beforeAll: 'before', suiteSetup: 'before', beforeEach: 'beforeEach', setup: 'beforeEach',
  after: 'after', afterAll: 'after', suiteTeardown: 'after', afterEach: 'afterEach', teardown: 'afterEach',
};

/** @returns {Suite} */
const emptySuite = () => ({ entries: [], hooks: { before: [], beforeEach: [], afterEach: [], after: [] } });
let declaring = emptySuite();

/** A suite that takes items out of a table as it is declared, as with `row.pop()`, cannot be declared again. */
function noteConsuming() {
  declaring.consumes = true;
}

/** Returns what body declares. @param {() => unknown} body */
async function collect(body) {
  const suite = emptySuite();
  declaring = suite;
  await body();
  declaring = emptySuite();
  return suite;
}

/** The rows of a table, which may be written as a template. @param {any} table @param {unknown[]} cells @returns {unknown[]} */
function rowsOf(table, cells) {
  if (!table.raw) return table;
  const columns = String(table[0]).split('|').map((name) => name.trim());
  return Array.from({ length: cells.length / columns.length }, (_, row) => Object.fromEntries(columns.map((name, column) => [name, cells[row * columns.length + column]])));
}

/** @param {unknown} title @param {any[]} row */
function rowTitle(title, row) {
  const named = String(title).replace(/\$(\w+)/g, (whole, name) => (name in Object(row[0]) ? show(row[0][name]) : whole)).replaceAll('%p', '%j');
  return format(named, ...row.slice(0, named.match(/%[sdifjoO]/g)?.length ?? 0));
}

/** Makes `it` or `describe`, with their modifiers. @param {boolean} isSuite @param {boolean} [skips] @returns {any} */
function declarer(isSuite, skips = false) {
  /** @param {any[]} args */
  const declare = (...args) => {
    const body = args.find((argument) => typeof argument === 'function');
    const options = args.find((argument) => typeof argument === 'object');
    const title = typeof args[0] === 'function' ? args[0].name : String(args[0]);
    if (body && !skips && !options?.skip && !options?.todo) declaring.entries.push({ title, body: args.findLast((argument) => typeof argument === 'function'), isSuite });
    return settings;
  };
  const table = (/** @type {boolean} */ spreads) => (/** @type {unknown} */ rows, /** @type {unknown[]} */ ...cells) => (/** @type {unknown} */ title, /** @type {any[]} */ ...rest) => {
    const body = rest.find((argument) => typeof argument === 'function');
    for (const row of skips ? [] : rowsOf(rows, cells)) {
      const args = spreads && Array.isArray(row) ? row : [row];
      const takesMore = !spreads || (plan.framework === 'jest' && body.length > args.length);
      declaring.entries.push({ title: rowTitle(title, args), body: takesMore ? body.bind(undefined, ...args) : () => body(...args), isSuite });
    }
  };
  return new Proxy(declare, {
    get(target, /** @type {string} */ key) {
      if (key === 'each' || key === 'for') return table(key === 'each');
      if (key === 'skipIf' || key === 'runIf') return (/** @type {unknown} */ holds) => declarer(isSuite, skips || Boolean(holds) === (key === 'skipIf'));
      if (['only', 'concurrent', 'sequential', 'shuffle'].includes(key)) return declarer(isSuite, skips);
      if (['skip', 'todo', 'failing', 'fails'].includes(key)) return declarer(isSuite, true);
      return Reflect.get(target, key);
    },
  });
}

/** Mocha's, on a test and on `this`. @type {Record<string, () => unknown>} */
const settings = Object.fromEntries(['timeout', 'slow', 'retries'].map((name) => [name, () => settings]));

/** @type {Record<string, any>} */
const standIns = {
  ...Object.fromEntries(['describe', 'context', 'suite', 'fdescribe'].map((name) => [name, declarer(true)])),
  ...Object.fromEntries(['it', 'test', 'specify', 'fit'].map((name) => [name, declarer(false)])),
  ...Object.fromEntries(['xdescribe', 'xit', 'xtest'].map((name) => [name, declarer(false, true)])),
  ...Object.fromEntries(Object.entries(HOOKS).map(([name, when]) => [name, (/** @type {unknown[]} */ ...args) => {
    declaring.hooks[when].push(...args.filter((argument) => typeof argument === 'function'));
  }])),
};

/** What a test file gets in place of a framework's export, or of its whole module. @param {any} real @param {string} name */
function api(real, name) {
  if (name !== 'default') return standIns[name] ?? real;
  return new Proxy(standIns.test, { get: (test, /** @type {string} */ key) => (Object.hasOwn(standIns, key) ? standIns[key] : test[key] ?? real[key]) });
}

/** One run of one test, with the hooks around it. */
class Run {
  /** What is left to do, last first. @type {Function[]} */
  cleanups = [];
  /** Mocha's `this`. */
  self = { ...settings, test: {}, currentTest: {}, skip: () => { throw new Error('skipped'); } };

  /** @param {Tools} tools */
  constructor(tools) {
    this.tools = tools;
  }

  /** The argument that Node's runner and Vitest give to a test. */
  context() {
    const later = (/** @type {Function} */ body) => this.cleanups.push(body);
    /** @type {Suite['hooks']} */
    const around = { beforeEach: [], afterEach: [] };
    /** @type {Promise<unknown>} */
    let subtests = Promise.resolve();
    const test = (/** @type {unknown[]} */ ...args) => {
      const bodies = [...around.beforeEach, ...args.filter((argument) => typeof argument === 'function'), ...around.afterEach];
      subtests = subtests.then(async () => {
        for (const body of bodies) await this.invoke(body);
      }).catch((error) => /** @type {any} */ (globalThis).__patchlane.failed(error));
      subtests.catch(() => {});
      return subtests;
    };
    const ignore = () => {};
    const context = {
      test, after: later, onTestFinished: later, before: (/** @type {Function} */ body) => body(),
      beforeEach: (/** @type {Function} */ body) => around.beforeEach.push(body), afterEach: (/** @type {Function} */ body) => around.afterEach.push(body),
      name: '', task: {}, expect: this.tools.expect, assert: require('node:assert'), plan: ignore, diagnostic: ignore, skip: ignore, todo: ignore, onTestFailed: ignore,
      get mock() {
        const { mock } = require('node:test');
        later(() => mock.reset());
        return mock;
      },
    };
    return { context, subtests: () => subtests };
  }

  /** @param {Function} body */
  async invoke(body) {
    const made = plan.framework === 'node' || plan.framework === 'vitest' ? this.context() : undefined;
    const args = made ? [made.context] : [];
    if (body.length > args.length && plan.framework !== 'vitest') {
      return new Promise((resolve, reject) => {
        Promise.resolve(body.call(this.self, ...args, (/** @type {unknown} */ error) => (error ? reject(error) : resolve(undefined)))).catch(reject);
      });
    }
    const result = await body.apply(this.self, args);
    await made?.subtests();
    return result;
  }

  /** @param {Suite} suite @param {string} start @param {string} finish */
  async enter(suite, start, finish) {
    this.cleanups.push(...(plan.framework === 'vitest' ? suite.hooks[finish] : [...suite.hooks[finish]].reverse()));
    for (const hook of suite.hooks[start]) {
      const cleanup = await this.invoke(hook);
      if (plan.framework === 'vitest' && typeof cleanup === 'function') this.cleanups.push(cleanup);
    }
  }

  /** The suites on the way are declared anew, so that what they hold is as the first run found it. @param {Suite} file @param {number[]} positions */
  async test(file, positions) {
    const suites = [file];
    for (const position of positions.slice(0, -1)) suites.push(await this.declare(suites[suites.length - 1].entries[position]));
    for (const suite of suites) await this.enter(suite, 'before', 'after');
    for (const suite of suites) await this.enter(suite, 'beforeEach', 'afterEach');
    await this.invoke(suites[suites.length - 1].entries[positions[positions.length - 1]].body);
  }

  /** @param {Entry} entry */
  async declare(entry) {
    if (entry.once && entry.declared) return entry.declared;
    const suite = await collect(() => entry.body.call(this.self, standIns.test));
    entry.declared = suite;
    for (const inner of suite.entries) inner.outer = entry;
    for (let at = suite.consumes ? entry : undefined; at; at = at.outer) at.once = true;
    return suite;
  }

  async cleanUp() {
    for (let cleanup = this.cleanups.pop(); cleanup; cleanup = this.cleanups.pop()) await this.invoke(cleanup).catch(() => {});
  }

  /** @param {Suite} suite @returns {Promise<{titles: string[], positions: number[], entry: Entry}[]>} */
  async list(suite) {
    const tests = [];
    for (const [position, entry] of suite.entries.entries()) {
      const inner = entry.isSuite ? await this.list(await this.declare(entry).catch(emptySuite)) : [{ titles: [], positions: [], entry }];
      tests.push(...inner.map((test) => ({ ...test, titles: [entry.title, ...test.titles], positions: [position, ...test.positions] })));
    }
    return tests;
  }
}

module.exports = { Run, collect, noteConsuming, standIns, api };
