// Reports each file's results from Jest's main process.
const { RETRIED, Run, show, titleOf } = require('./run.cjs');

/** @type {Record<string, string | undefined>} */
const STATUSES = { passed: 'passed', failed: 'failed' };
// Canaries would hide this, so it is never a fault.
const EMPTY = 'Your test suite must contain at least one test';

module.exports = class Reporter {
  run = new Run();

  /**
   * @param {import('./jest-sequencer.cjs').JestFile} file
   * @param {any} result
   */
  onTestResult({ path, context: { config } }, { testResults, testExecError, failureMessage }) {
    const { run } = this;
    const unit = run.unit(path, config.id ?? config.name);
    for (const [index, test] of testResults.entries()) {
      const title = titleOf([...test.ancestorTitles, test.title]);
      if (!run.wants(unit, title)) continue;
      const isRetried = test.status === 'passed' && test.invocations > 1;
      const output = isRetried ? RETRIED : show(test.failureMessages.join('\n'));
      const status = isRetried ? 'failed' : (STATUSES[test.status] ?? 'skipped');
      run.emit('result', unit, { title, index, status, milliseconds: test.duration ?? 0, output, failure: output.split(/\n\s+at /)[0] });
    }
    const output = show(failureMessage ?? testExecError?.message ?? '');
    if (testExecError && !output.includes(EMPTY)) run.emit(testResults.length > 0 ? 'failed' : 'fault', unit, { output });
    run.emit('done', unit);
  }

  onRunComplete() {
    this.run.emit('end');
  }
};
