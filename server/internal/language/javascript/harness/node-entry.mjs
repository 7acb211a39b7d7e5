// Stands in for one test file: it loads the file, then adds the canaries and a last test, whose
// result shows that the process went through to the end.
import { readFileSync } from 'node:fs';
import Module from 'node:module';
import { afterEach, beforeEach, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { canaries } from './canary.cjs';
import { path, run, unit, watch } from './node-reporter.mjs';
import { describe } from './run.cjs';

const { plain, token } = run.request;
// Node looks for snapshots beside this file, and notes it when node:test is first used.
process.argv[1] = path;

// The runner's own events wait for the event loop, so they never name a test that spins or exits.
const titleOf = (/** @type {{name: string, fullName?: string}} */ context) => context.fullName ?? context.name;
beforeEach((context) => { if (context.name !== token) watch.start(unit, titleOf(context)); });
afterEach((context) => { if (context.name !== token) watch.stop(unit, titleOf(context)); });

/** @param {any} error */
function report(error) {
  if (plain && error?.name === 'AssertionError') run.emit('result', unit, { title: '', status: 'failed', ...describe(error) });
  else run.emit('fault', unit, describe(error));
}
if (plain) process.on('uncaughtExceptionMonitor', report);

watch.load(unit);
try {
  if (/\.c?js$/.test(path) && readFileSync(path, 'utf8').includes('require.main')) {
    /** @type {any} */ (Module)._load(path, null, true);
  } else {
    await import(pathToFileURL(path).href);
  }
} catch (error) {
  watch.read();
  report(error);
  process.exit(1);
}
run.emit('planted', unit);
// A to-do that fails leaves the exit status to the file's own tests.
for (const [name, body] of canaries(run.request)) test(name, { todo: true }, body);
test(token, () => {});
