// The body of the one test that the framework runs. It serves batches of trials until the sandbox ends: see worker.sh.
const fs = require('node:fs');
const { setTimeout, clearTimeout, setImmediate } = require('node:timers');
const { runInThisContext } = require('node:vm');
const { Worker } = require('node:worker_threads');
const { wrappers } = require('./calls.cjs');
const { noteWrittenErrors, endingOf } = require('./errors.cjs');
const { plan } = require('./plan.cjs');
const { Run, collect, standIns, api } = require('./suite.cjs');
const { Trial, ENOUGH, starter, ran } = require('./trial.cjs');

/** @typedef {import('./trial.cjs').Asked} Asked */
/** @typedef {{number: string, fresh: boolean, trials?: string, record: string, memory: number}} Request Without trials it asks for the list of tests. */

// Tests may replace any of these. Jest gives them a copy of process.
const { openSync, closeSync, existsSync, fstatSync, readFileSync, writeFileSync, appendFileSync, read } = fs;
/** @type {NodeJS.Process} */
const host = runInThisContext('process');
const clock = host.hrtime.bigint;
const POLL_MILLIS = 5;
// How long a trial waits for the timers that it has left, since one may crash.
const SETTLE_MILLIS = 20;

const countTimers = () => host.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;

/** @type {Trial | undefined} */
let current;
/** Ends the wait for the current test. @type {(error: unknown) => void} */
let interrupt = () => {};
const limits = new Int32Array(new SharedArrayBuffer(16));
let started = 0;

/** The current trial, unless what is running is left over from an earlier one, as a timer may be. */
const own = () => ((starter.getStore()?.trial ?? current) === current ? current : undefined);

/** @param {unknown} error */
function failed(error) {
  if (error === ENOUGH) throw error;
  own()?.write({ failed: true });
}

/** Charges an error that would have ended the process to the call that led to it. @param {unknown} error @param {boolean} thrown */
function uncaught(error, thrown) {
  if (!current) return;
  if (!own()) {
    current.disturbed = true;
    return;
  }
  const [call, ending] = [starter.getStore()?.call, endingOf(error)];
  if (call !== undefined && ending.outcome === 'crashed') current.endLate(call, ending);
  if (thrown || (call !== undefined && ending.outcome === 'crashed')) interrupt(error);
}

function install() {
  Object.assign(globalThis, { __patchlane: { ...wrappers(own), api, ran, failed } });
  for (const name of Object.keys(standIns).filter((name) => name in globalThis)) Object.assign(globalThis, { [name]: standIns[name] });
  for (const name of ['log', 'info', 'warn', 'error', 'debug']) Object.assign(console, { [name]: () => {} });
  process.exit = (status) => {
    throw new Error(`the process exits with status ${status ?? 0}`);
  };
  host.removeAllListeners('uncaughtException').on('uncaughtException', (error) => uncaught(error, true));
  host.removeAllListeners('unhandledRejection').on('unhandledRejection', (error) => uncaught(error, false));
  noteWrittenErrors();
  new Worker(`${__dirname}/watchdog.cjs`, { workerData: limits, execArgv: [], env: {} }).unref();
}

function seedRandom() {
  let state = 1;
  Math.random = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}

/**
 * Waits for work, and reports whether it hung. Time is counted in polls, which a busy machine delays as it does the test.
 * @param {Trial} trial @param {Promise<unknown>} work @param {number} patience How long to wait while no call is under way.
 * @returns {Promise<boolean>}
 */
function wait(trial, work, patience) {
  return new Promise((resolve) => {
    let [waited, idle] = [0, 0];
    const poll = () => {
      waited += POLL_MILLIS;
      idle = trial.open.size > 0 ? 0 : idle + POLL_MILLIS;
      if (waited > trial.asked.timeout_ms || idle > patience) resolve(trial.open.size > 0 && !trial.disturbed);
      else timer = setTimeout(poll, POLL_MILLIS);
    };
    let timer = setTimeout(poll, POLL_MILLIS);
    const finish = () => {
      clearTimeout(timer);
      resolve(false);
    };
    // An error that nothing catches, as in a server's handler, is how the calls that wait for it end.
    interrupt = (error) => {
      for (const call of error === ENOUGH ? [] : [...trial.open.keys()].reverse()) trial.end(call, endingOf(error));
      finish();
    };
    work.then(finish, finish);
  });
}

/** Gives what a test left running its turn, and reports whether its timers are gone. @param {number} timers Those from before. @param {number} millis */
async function settle(timers, millis) {
  for (let waited = 0; waited < millis && countTimers() > timers; waited += POLL_MILLIS) await new Promise((resolve) => setTimeout(resolve, POLL_MILLIS));
  // Node reports a rejection that nothing handles only between turns.
  await new Promise((resolve) => setImmediate(resolve));
  return countTimers() <= timers;
}

class Tests {
  /** @type {Map<string, import('./suite.cjs').Suite>} */
  files = new Map();
  /** How long each test took as it stands. @type {Map<string, number>} */
  millis = new Map();
  /** The tests that leave a long timer as they stand, so that a search need not wait in each trial. @type {Set<string>} */
  lingering = new Set();
  frameworkTimers = countTimers();
  used = false;

  /** @param {Record<string, () => unknown>} loaders @param {import('./suite.cjs').Tools} tools */
  constructor(loaders, tools) {
    this.loaders = loaders;
    this.tools = tools;
  }

  /** @param {string} name */
  async file(name) {
    const suite = this.files.get(name) ?? await collect(this.loaders[name]);
    this.files.set(name, suite);
    return suite;
  }

  /** Forgets the tree's modules, and reports whether it could: Node keeps ES modules for good, and a timer keeps its code. */
  unload() {
    if (countTimers() > this.frameworkTimers) return false;
    const loaded = Object.keys(plan.framework === 'jest' ? {} : require.cache ?? {}).filter((name) => name.startsWith(`${plan.root}/`) && !name.includes('/node_modules/'));
    if (this.tools.mocks) this.tools.mocks.resetModules();
    else if (loaded.some((name) => name.includes('.varied.'))) loaded.forEach((name) => delete require.cache[name]);
    else return false;
    this.files.clear();
    return true;
  }

  async list() {
    const [Tests, Gaps] = [/** @type {object[]} */ ([]), /** @type {object[]} */ ([])];
    for (const File of Object.keys(this.loaders)) {
      try {
        for (const { titles, positions, entry } of await new Run(this.tools).list(await this.file(File))) {
          const text = `${titles} ${entry.body}`;
          Tests.push({ ID: `${File}::${positions.join('.')}`, File, Titles: titles, Likely: plan.names.some((name) => text.includes(name)) });
        }
      } catch (error) {
        Gaps.push({ Where: File, Reason: `it does not load: ${String(error).split('\n')[0].slice(0, 200)}` });
      }
    }
    return { Tests, Gaps };
  }

  /** Reports whether the trial hung. @param {Asked} asked @param {number} position @param {number} record @param {boolean} fresh */
  async run(asked, position, record, fresh) {
    const [name, positions] = asked.test.split(/::(?=[\d.]+$)/);
    const file = await this.file(name).catch(() => undefined);
    const trial = new Trial(asked, record);
    const run = new Run(this.tools);
    trial.write({ start: position }, true);
    seedRandom();
    this.used = true;
    limits[1] = asked.timeout_ms;
    limits[0] = ++started;
    current = trial;
    const [start, timers] = [clock(), countTimers()];
    const patience = trial.changes.length > 0 ? 50 + 3 * (this.millis.get(asked.test) ?? Infinity) : Infinity;
    const hung = file !== undefined && await wait(trial, starter.run({ trial }, () => run.test(file, positions.split('.').map(Number))), patience);
    trial.closing = true;
    await wait(trial, starter.run({ trial }, () => run.cleanUp()), Infinity);
    const micros = Number((clock() - start) / 1000n);
    const hasSettled = await settle(timers, fresh || !this.lingering.has(asked.test) ? SETTLE_MILLIS : 0);
    if (!hasSettled && trial.changes.length === 0) this.lingering.add(asked.test);
    this.tools.mocks?.useRealTimers();
    current = undefined;
    limits[0] = 0;
    if (trial.changes.length === 0) this.millis.set(asked.test, micros / 1000);
    trial.write({ end: { micros, outcome: hung ? 'hung' : '' } }, true);
    trial.over = true;
    return hung;
  }

  /** @param {Request} request @param {Asked[]} trials @param {number} record */
  async serve(request, trials, record) {
    limits[2] = request.memory / 1024;
    limits[3] = record;
    const hanging = new Set();
    // An earlier process may have served some, and ended so that the next would be fresh.
    const progress = `${__dirname}/from-${request.number}`;
    const from = existsSync(progress) ? Number(readFileSync(progress, 'utf8')) : 0;
    for (const [position, asked] of trials.entries()) {
      // The record is removed when nobody waits for it any more.
      if (fstatSync(record).nlink === 0) return;
      const input = JSON.stringify([asked.test, asked.changes?.map(({ site, nth }) => [site, nth])]);
      if (hanging.has(input) || position < from) continue;
      if (request.fresh && this.used && !this.unload()) {
        writeFileSync(`${__dirname}/again`, '');
        writeFileSync(progress, String(position));
        host.kill(0, 'SIGKILL');
      }
      if (await this.run(asked, position, record, request.fresh)) hanging.add(input);
    }
  }
}

/** Request numbers have one length. @param {number} pipe @returns {Promise<string>} */
function nextNumber(pipe) {
  const line = Buffer.alloc(9);
  return new Promise((resolve) => read(pipe, line, 0, line.length, null, () => resolve(line.toString().trim())));
}

/** @param {Record<string, () => unknown>} loaders @param {import('./suite.cjs').Tools} tools */
async function drive(loaders, tools) {
  install();
  const tests = new Tests(loaders, tools);
  const requests = openSync(`${__dirname}/requests`, 'r+');
  const readRequest = () => /** @type {Request} */ (JSON.parse(readFileSync(`${__dirname}/request`, 'utf8')));
  for (let number = readFileSync(`${__dirname}/serving`, 'utf8').trim(); ; number = await nextNumber(requests)) {
    writeFileSync(`${__dirname}/serving`, `${number}\n`);
    const request = readRequest();
    const record = openSync(request.record, 'a');
    // A later request replaces this one before it removes the record.
    if (readRequest().number === number) {
      if (request.trials) await tests.serve(request, JSON.parse(readFileSync(request.trials, 'utf8')), record);
      else appendFileSync(record, JSON.stringify(await tests.list()));
    }
    closeSync(record);
    appendFileSync(`${__dirname}/answers`, `${number}\n`);
  }
}

module.exports = { drive };
