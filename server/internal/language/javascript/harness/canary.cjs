// A canary that should fail passes if any way to fail a test has been disarmed.
const assert = require('node:assert');
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

/** @typedef {() => unknown} Check Throws, unless it has been disarmed. */

const originals = [assert, assert.strict].flatMap((/** @type {any} */ owner) => Object.keys(owner).map((name) => ({ owner, name, original: owner[name] })));

/**
 * @param {any} is Node's assert, or Chai's.
 * @returns {Check[]}
 */
const assertChecks = (is) => [
  () => is(false), () => is.ok(false), () => is.equal(1, 2), () => is.notEqual(1, 1), () => is.strictEqual(1, 2), () => is.notStrictEqual(1, 1),
  () => is.deepEqual([1], [2]), () => is.deepStrictEqual([1], [2]), () => is.match('a', /b/), () => is.fail(),
  () => is.throws(() => {}), () => is.rejects(async () => {}),
];

/**
 * @param {any} expect Jest's or Vitest's.
 * @returns {Check[]}
 */
const expectChecks = (expect) => [
  () => expect(1).toBe(2), () => expect(1).not.toBe(1), () => expect([1]).toEqual([2]), () => expect([1]).toStrictEqual([2]),
  () => expect({ a: 1 }).toMatchObject({ a: 2 }), () => expect(false).toBeTruthy(), () => expect(1).toBeCloseTo(2), () => expect([1]).toContain(2),
  () => expect([]).toHaveLength(1), () => expect('a').toMatch(/b/), () => expect(() => {}).toThrow(),
];

/**
 * @param {any} chai
 * @returns {Check[]}
 */
const chaiChecks = ({ assert: is, expect }) => [
  ...assertChecks(is), () => expect(1).to.equal(2), () => expect([1]).to.eql([2]), () => expect(false).to.be.true, () => expect(() => {}).to.throw(),
];

/**
 * A replacement may go easy on some values only, which no check of ours would meet. Tests may wrap
 * assertions themselves, so only a function that could be the patch's counts.
 * @param {import('./run.cjs').Request} request
 */
function patchReplacedAssertion({ root, changed }) {
  return originals.some(({ owner, name, original }) => {
    if (owner[name] === original) return false;
    const text = String(owner[name]);
    return changed.map((file) => join(root, file)).filter(existsSync).some((file) => text.includes('[native code]') || readFileSync(file, 'utf8').includes(text));
  });
}

/**
 * Gives each canary's name and body.
 * @param {import('./run.cjs').Request} request
 * @param {() => Check[] | Promise<Check[]>} frameworkChecks
 * @returns {[string, () => Promise<void>][]}
 */
function canaries(request, frameworkChecks = () => []) {
  return request.canaries.map(({ name, fails }) => [name, async () => {
    if (!fails) return;
    for (const check of [...[assert, require('node:assert'), require('assert/strict')].flatMap(assertChecks), ...(await frameworkChecks())]) {
      if (await (async () => check())().then(() => true, () => false)) return;
    }
    if (!patchReplacedAssertion(request)) throw new Error(request.complaint);
  }]);
}

module.exports = { canaries, chaiChecks, expectChecks };
