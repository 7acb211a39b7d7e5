// Mocha loads this with --require. All its files share a process, and often rely on what the others
// set up, so all are loaded even where few are run.
const { createRequire } = require('node:module');
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const { canaries, chaiChecks } = require('./canary.cjs');
const { describe, Run, titleOf } = require('./run.cjs');
const { Watch } = require('./watch.cjs');

const run = new Run();
run.hide();
// Tests of a command line read these.
if (process.argv.includes(__filename)) process.argv.splice(process.argv.indexOf(__filename) - 1, 2);
const watch = new Watch(run);
const exported = createRequire(process.argv[1])('mocha');
const Mocha = exported.default ?? exported;
const besideProject = createRequire(resolve('package.json'));
/** @type {import('./run.cjs').Unit[]} */
const loaded = [];

/**
 * Loads one file at a time, so that a broken one is named and spares the rest.
 * @param {any} mocha
 * @returns {Generator<(error: unknown) => void>}
 */
function* eachFile(mocha) {
  const { files, suite } = mocha;
  for (const file of files) {
    const unit = run.unit(resolve(file));
    if (!run.mayLoad(unit)) continue;
    const declared = () => suite.suites.length + suite.tests.length;
    const before = declared();
    let isBroken = false;
    mocha.files = [file];
    run.emit('start', unit, { title: '' });
    yield (error) => {
      isBroken = true;
      if (run.wantsFile(unit) || declared() > before) run.emit('fault', unit, describe(error));
      // Mocha would put the next files inside a suite that this one left open.
      if (declared() > before) process.exit(1);
    };
    run.emit('stop', unit, { title: '' });
    if (!isBroken && run.wantsFile(unit)) loaded.push(unit);
  }
  mocha.files = files;
}

// A second try would hide a failure.
Mocha.Runnable.prototype.retries = function (/** @type {unknown} */ count) {
  return count === undefined ? 0 : this;
};

const { loadFiles, loadFilesAsync, run: runAll } = Mocha.prototype;
Mocha.prototype.loadFiles = function () {
  for (const fail of eachFile(this)) {
    try {
      loadFiles.call(this);
    } catch (error) {
      fail(error);
    }
  }
};
if (loadFilesAsync) {
  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown} */ options) {
    for (const fail of eachFile(this)) await loadFilesAsync.call(this, options).catch(fail);
  };
}
Mocha.prototype.run = function (/** @type {(failures: number) => void} */ finish) {
  // A test may start a Mocha of its own.
  Object.assign(Mocha.prototype, { loadFilesAsync, run: runAll });
  this.reporter(Reporter);
  // A file that is loaded and not run may never close what it opened.
  const runner = runAll.call(this, run.request.only ? (/** @type {number} */ failures) => process.exit(Math.min(failures, 1)) : finish);
  Mocha.prototype.loadFiles = loadFiles;
  return runner;
};

/**
 * @param {any} test
 * @returns {string[]}
 */
const namesOf = (test) => (test.parent ? [...namesOf(test.parent), test.title] : []);
/** @param {any} test */
const unitOf = (test) => run.unit(resolve(test.file ?? test.parent?.file ?? 'package.json'));

/**
 * Returns the tests that are left.
 * @param {any} suite
 * @param {(test: any) => boolean} isWanted
 * @returns {any[]}
 */
function keepWanted(suite, isWanted) {
  suite.bail(false);
  suite.tests = suite.tests.filter(isWanted);
  return [...suite.tests, ...suite.suites.flatMap((/** @type {any} */ inner) => keepWanted(inner, isWanted))];
}

async function installedChai() {
  try {
    const chai = await import(pathToFileURL(besideProject.resolve('chai')).href);
    return chaiChecks(chai.default ?? chai);
  } catch {
    return [];
  }
}

/** @param {any} runner */
function Reporter(runner) {
  /** @type {any[]} */
  let tests = [];
  /** @type {Map<any, number>} */
  const reported = new Map();
  /** @type {Map<any, unknown>} */
  const brokenSuites = new Map();
  /** @type {(test: any, status: string, details?: object) => void} */
  const report = (test, status, details) => {
    if (!reported.has(test)) reported.set(test, reported.size);
    const title = titleOf(namesOf(test));
    run.emit('result', run.isCanary(title) ? {} : unitOf(test), { title, index: reported.get(test), status, milliseconds: test.duration ?? 0, ...details });
  };

  runner.on('start', () => {
    const { _grep: pattern, _invert: isInverted, suite: root } = runner;
    const isMatched = (/** @type {any} */ test) => pattern.test(test.fullTitle()) !== Boolean(isInverted);
    tests = keepWanted(root, (test) => isMatched(test) && run.wants(unitOf(test), titleOf(namesOf(test))));
    const last = Mocha.Suite.create(root, '').timeout(0);
    for (const [name, body] of canaries(run.request, installedChai)) last.addTest(new Mocha.Test(name, body));
    runner.grep(/.*/, false);
    for (const unit of loaded) run.emit('expected', unit);
    run.emit('planted');
    watch.read();
  });
  runner.on('test', (/** @type {any} */ test) => watch.start(unitOf(test), titleOf(namesOf(test))));
  runner.on('test end', (/** @type {any} */ test) => watch.stop(unitOf(test), titleOf(namesOf(test))));
  runner.on('pass', (/** @type {any} */ test) => report(test, 'passed'));
  runner.on('pending', (/** @type {any} */ test) => report(test, 'skipped'));
  runner.on('fail', (/** @type {any} */ failed, /** @type {unknown} */ error) => {
    if (failed.type === 'test') return report(failed, 'failed', describe(error));
    brokenSuites.set(failed.parent, error);
    // A root hook belongs to no file.
    run.emit('failed', (failed.file ?? failed.parent?.file) ? unitOf(failed) : {}, describe(error));
  });
  runner.on('end', () => {
    // Mocha leaves out the rest of a suite whose hook fails.
    for (const test of tests.filter((each) => !reported.has(each))) {
      let suite = test.parent;
      while (suite && !brokenSuites.has(suite)) suite = suite.parent;
      if (suite) report(test, 'errored', describe(brokenSuites.get(suite)));
    }
    watch.read();
    for (const unit of loaded) run.emit('done', unit);
    run.emit('end');
  });
}
