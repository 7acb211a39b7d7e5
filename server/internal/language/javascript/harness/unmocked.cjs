// mock-fs replaces the binding beneath node:fs, so even a function that was saved earlier meets the mock.

/** Node frowns on reaching for the binding, so only a project that has mock-fs does. */
function mockableBinding() {
  try {
    require.resolve('mock-fs', { paths: [process.cwd()] });
    return /** @type {any} */ (process).binding('fs');
  } catch {
    return {};
  }
}

const binding = mockableBinding();
const real = { ...binding };

/**
 * Does some work on the real file system.
 * @template T
 * @param {() => T} work
 */
function unmocked(work) {
  const mocked = { ...binding };
  Object.assign(binding, real);
  try {
    return work();
  } finally {
    Object.assign(binding, mocked);
  }
}

module.exports = { unmocked };
