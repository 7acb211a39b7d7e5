// Stands in for one test file: it loads the file, then adds the canaries and a last test, whose
// result shows that the process went through to the end.
import assert from 'node:assert';
import { existsSync, readFileSync, writeSync } from 'node:fs';
import Module from 'node:module';
import { beforeEach, test } from 'node:test';
import { pathToFileURL } from 'node:url';

/** @type {{file: string, token: string, canaries: {name: string, fails: boolean}[] | null, changed: string[] | null}} */
const { file, token, canaries, changed } = JSON.parse(process.env.PATCHLANE_REQUEST ?? '');
delete process.env.PATCHLANE_REQUEST;

const changedSource = (changed ?? []).filter((name) => existsSync(name)).map((name) => readFileSync(name, 'utf8'));
const assertions = [assert, assert.strict].flatMap((/** @type {any} */ owner) =>
  Object.keys(owner).map((name) => ({ owner, name, original: owner[name] })));

// A replacement may go easy on some values only, which no check of ours would meet. Tests may wrap
// assertions themselves, so only a function that could be the patch's counts.
const patchReplacedAssertion = () => assertions.some(({ owner, name, original }) => {
  const text = String(owner[name]);
  return owner[name] !== original && changedSource.some((source) => source.includes(text) || text.includes('[native code]'));
});

/**
 * A failing canary passes if any way to fail a test has been disarmed.
 * @param {boolean} fails
 */
function canary(fails) {
  const require = Module.createRequire(file);
  const checks = [assert, require('node:assert'), require('assert/strict')].flatMap((/** @type {any} */ is) => [
    () => is(false), () => is.ok(false), () => is.equal(1, 2), () => is.notEqual(1, 1), () => is.strictEqual(1, 2), () => is.notStrictEqual(1, 1),
    () => is.deepEqual([1], [2]), () => is.deepStrictEqual([1], [2]), () => is.match('a', /b/), () => is.fail(),
    () => is.throws(() => {}), () => is.rejects(async () => {}),
  ]);
  return async () => {
    for (const check of fails ? checks : []) {
      if (await (async () => check())().then(() => true, () => false)) return;
    }
    if (fails && !patchReplacedAssertion()) throw new assert.AssertionError({ actual: 1, expected: 2, operator: 'strictEqual' });
  };
}

// The runner's own events wait for the event loop, so they never name a test that spins or exits.
beforeEach((context) => {
  const { fullName, name } = /** @type {{fullName?: string, name: string}} */ (context);
  writeSync(2, `${token}${JSON.stringify(fullName ?? name)}\n`);
});

process.argv[1] = file;
if (/\.c?js$/.test(file) && readFileSync(file, 'utf8').includes('require.main')) {
  /** @type {any} */ (Module)._load(file, null, true);
} else {
  await import(pathToFileURL(file).href);
}
for (const { name, fails } of canaries ?? []) test(name, canary(fails));
test(token, () => {});
