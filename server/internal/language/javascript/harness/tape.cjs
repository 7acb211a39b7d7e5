// Loaded before one tape file. tape reports assertions, and this gathers them into tests.
const { createRequire } = require('node:module');
const { join } = require('node:path');
const { describe, Run, show, titleOf } = require('./run.cjs');
const { Watch } = require('./watch.cjs');

const run = new Run();
run.hide();
const watch = new Watch(run);
const { root, file, canaries, complaint } = run.request;
const unit = { file };
const tape = createRequire(join(root, file))('tape');

/** @type {WeakMap<object, string[]>} */
const parents = new WeakMap();
/** @type {{title: string, report: (status: string, details?: object) => void}[]} */
const running = [];
let count = 0;
let hasRunAll = false;

/** The first test runs once the file has declared them all. With test.only, tape would run no canary. */
function plant() {
  if (tape.getHarness()._results._only) return;
  run.emit('planted', unit);
  for (const { name, fails } of canaries) {
    tape(name, (/** @type {any} */ t) => {
      let failures = 0;
      const checks = [() => t.equal(1, 2, complaint), () => t.deepEqual([1], [2], complaint), () => t.ok(false, complaint), () => t.throws(() => {}, complaint)];
      t.on('result', (/** @type {{ok: boolean}} */ { ok }) => { failures += Number(!ok); });
      if (fails) checks.forEach((check) => check());
      if (fails && failures < checks.length) run.emit('forged', unit, { output: "one of tape's assertions no longer fails" });
      t.end();
    });
  }
}

/** @param {any} assertion */
function failureOf({ name, operator, expected, actual, error }) {
  const failure = `${operator}: ${name}\nexpected: ${show(expected)}\nactual: ${show(actual instanceof Error ? actual.message : actual)}`;
  return { failure, output: `${failure}\n${show(error?.stack ?? '')}` };
}

const runTest = tape.Test.prototype.run;
tape.Test.prototype.run = function () {
  if (count === 0) {
    plant();
    tape.getHarness()._results.prependListener('done', () => { hasRunAll = true; });
  }
  const index = ++count;
  const names = [...(parents.get(this) ?? []), this.name];
  const title = titleOf(names);
  if (run.request.except[file]?.includes(title)) return this.end();
  const started = performance.now();
  /** @type {(status: string, details?: object) => void} */
  const report = (status, details) => run.emit('result', unit, { title, index, status, milliseconds: performance.now() - started, ...details });
  this.on('test', (/** @type {object} */ inner) => parents.set(inner, names));
  this.on('result', (/** @type {any} */ result) => {
    if (result.ok === false && !result.skip && !result.todo) report('failed', failureOf(result));
  });
  this.prependOnceListener('end', () => {
    running.pop();
    watch.stop(unit, title);
    report(this._skip || this._todo ? 'skipped' : 'passed');
  });
  running.push({ title, report });
  watch.start(unit, title);
  return runTest.call(this);
};

/**
 * The tests around it are not to blame, and run again without it.
 * @param {object} details
 */
function failInnermost(details) {
  running.pop()?.report('failed', details);
  for (const { title } of running.splice(0)) run.emit('stop', unit, { title });
}

// tape catches no exception, so one ends the process.
process.on('uncaughtExceptionMonitor', (error) => {
  if (process.listenerCount('uncaughtException') > 0) return;
  if (running.length > 0) failInnermost(describe(error));
  else run.emit(count === 0 ? 'fault' : 'failed', unit, describe(error));
});

function finish() {
  watch.read();
  if (running.length > 0) failInnermost({ failure: 'the test never ended' });
  else run.emit('done', unit);
}
// Unlike exit, this comes only when nothing is left to do.
process.once('beforeExit', finish);
// A file that leaves something open may end itself from test.onFinish.
process.once('exit', () => { if (hasRunAll && running.length === 0) finish(); });
watch.load(unit);
