// Runs before each of Vitest's test files, in the worker that holds it.
const { canaries, expectChecks } = require('./canary.cjs');
const { Run, titleOf } = require('./run.cjs');
const { Watch } = require('./watch.cjs');

/** @type {Watch | undefined} */
let shared;

/**
 * @param {any} task
 * @returns {string[]}
 */
const namesOf = (task) => (!task || task.filepath ? [] : [...namesOf(task.suite), task.name]);

/**
 * Returns whether any test is left to run.
 * @param {any} task
 * @param {(title: string) => boolean} isWanted
 * @returns {boolean}
 */
function skipUnwanted(task, isWanted) {
  const isLeft = task.tasks ? task.tasks.map((/** @type {any} */ inner) => skipUnwanted(inner, isWanted)).includes(true) : isWanted(titleOf(namesOf(task)));
  if (!isLeft) task.mode = 'skip';
  return isLeft;
}

/**
 * @param {any} vitest
 * @param {string} folder
 */
module.exports = function setUp({ afterAll, afterEach, beforeAll, beforeEach, expect, test }, folder) {
  const watch = (shared ??= new Watch(new Run(folder)));
  const { run } = watch;
  const { filepath, config } = /** @type {any} */ (globalThis).__vitest_worker__;
  const unit = run.unit(filepath, config.name);
  watch.load(unit);
  run.emit('planted', unit);
  for (const [name, body] of canaries(run.request, () => expectChecks(expect))) test(name, body, 0);

  // Versions differ in which argument is the file, and take a named one for a request for fixtures.
  beforeAll(function () {
    const file = [...arguments].find((argument) => argument?.tasks);
    const planted = file.tasks.filter((/** @type {any} */ task) => run.isCanary(task.name));
    file.tasks = [...file.tasks.filter((/** @type {any} */ task) => !planted.includes(task)), ...planted];
    for (const canary of planted) Object.assign(canary, { mode: 'run', concurrent: false });
    if (run.request.only || unit.file in run.request.except) file.tasks.forEach((/** @type {any} */ task) => skipUnwanted(task, (title) => run.wants(unit, title)));
    watch.read();
  });
  beforeEach((/** @type {any} */ { task }) => watch.start(unit, titleOf(namesOf(task))));
  afterEach((/** @type {any} */ { task }) => watch.stop(unit, titleOf(namesOf(task))));
  afterAll(() => watch.read());
};
