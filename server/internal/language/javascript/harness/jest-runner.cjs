// Wraps Jest's own testRunner, outside the context that the tests see.
const { realpathSync } = require('node:fs');
const { createRequire } = require('node:module');
const { canaries, expectChecks } = require('./canary.cjs');
const { Run, titleOf } = require('./run.cjs');
const { Watch } = require('./watch.cjs');

const run = new Run();
const watch = new Watch(run);

/**
 * Jest has used Circus since version 27. Jasmine, before it, gives results and nothing more.
 * @param {string} runtimePath
 */
function ownRunner(runtimePath) {
  const besideConfig = createRequire(createRequire(realpathSync(runtimePath)).resolve('jest-config'));
  let loaded;
  try {
    loaded = besideConfig('jest-circus/runner');
  } catch {
    loaded = besideConfig('jest-jasmine2');
  }
  return loaded.default ?? loaded;
}

/** Whichever program started Jest, it has loaded these. */
const loadedPart = () => Object.keys(require.cache).find((path) => /\/(jest-config|jest-runner)\/build\/index\.js$/.test(path)) ?? process.argv[1];

/**
 * @param {any} test
 * @returns {string[]}
 */
const namesOf = (test) => (test.parent ? [...namesOf(test.parent), test.name] : []);

/**
 * @param {any} block
 * @returns {any[]}
 */
const testsOf = (block) => block.children.flatMap((/** @type {any} */ child) => (child.children ? testsOf(child) : [child]));

/**
 * Circus runs a block's hooks unless the block itself is skipped.
 * @param {import('./run.cjs').Unit} unit
 * @param {any} block
 */
function keepWanted(unit, block) {
  block.children = block.children.filter((/** @type {any} */ child) => {
    if (!child.children) return run.wants(unit, titleOf(namesOf(child)));
    keepWanted(unit, child);
    return child.children.length > 0;
  });
  if (block.children.length === 0) block.hooks = [];
}

/**
 * @param {import('./run.cjs').Unit} unit
 * @param {any} event
 * @param {any} state
 */
function handle(unit, { name, test, runtimeGlobals }, state) {
  if (name === 'setup' && runtimeGlobals) {
    run.emit('planted', unit);
    for (const [title, body] of canaries(run.request, () => expectChecks(runtimeGlobals.expect))) runtimeGlobals.test(title, body);
  } else if (name === 'run_start') {
    const root = state.rootDescribeBlock;
    const planted = testsOf(root).filter((each) => run.isCanary(each.name));
    root.children = [...root.children.filter((/** @type {any} */ child) => !planted.includes(child)), ...planted];
    if (state.hasFocusedTests) planted.forEach((canary) => { canary.mode = 'only'; });
    if (state.testNamePattern) state.testNamePattern = new RegExp([state.testNamePattern.source, ...planted.map((canary) => canary.name)].join('|'), 'i');
    if (run.request.only || unit.file in run.request.except) keepWanted(unit, root);
  } else if (name === 'test_start') {
    watch.start(unit, titleOf(namesOf(test)));
  } else if (name === 'test_done' || name === 'test_skip' || name === 'test_todo') {
    watch.stop(unit, titleOf(namesOf(test)));
  }
}

/**
 * @param {any} globalConfig
 * @param {any} config
 * @param {any} environment
 * @param {any} runtime
 * @param {string} path
 * @param {unknown[]} rest
 */
module.exports = async function runFile(globalConfig, config, environment, runtime, path, ...rest) {
  const unit = run.unit(path, config.id ?? config.name);
  const seen = environment.global.process;
  run.hide(seen.env);
  // Tests of a command line read these. Ours come last, and start with --ci.
  if (seen.argv.includes('--ci')) seen.argv = seen.argv.slice(0, seen.argv.lastIndexOf('--ci'));
  const ownHandler = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
    handle(unit, event, state);
    return ownHandler?.(event, state);
  };
  watch.coverage?.forgetLoaded();
  watch.load(unit);
  try {
    return await ownRunner(loadedPart())(globalConfig, config, environment, runtime, path, ...rest);
  } finally {
    watch.read();
  }
};
