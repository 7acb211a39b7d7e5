// The reporter for Node's own runner, in the process that holds one test file.
import { join } from 'node:path';
import { describe, Run, show, titleOf } from './run.cjs';
import { Watch } from './watch.cjs';

export const run = new Run();
export const unit = { file: run.request.file };
export const path = join(run.request.root, unit.file);
export const watch = new Watch(run);
run.hide();

const SET_UP_FAILURES = ['hookFailed', 'cancelledByParent', 'testAborted'];

/**
 * @param {string} type
 * @param {any} data
 */
function outcome(type, { skip, todo, details: { error } }) {
  if (skip || todo) return { status: 'skipped', output: [skip, todo].find((reason) => typeof reason === 'string') };
  if (type === 'test:pass') return { status: 'passed' };
  const failed = error?.failureType === 'testTimeoutFailure' ? 'timed out' : 'failed';
  return { status: SET_UP_FAILURES.includes(error?.failureType) ? 'errored' : failed, ...describe(error?.cause ?? error) };
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  /** @type {string[]} */
  const names = [];
  let index = 0;
  let hasTests = false;
  let lastRan = false;
  const finish = () => {
    watch.read();
    if (lastRan && run.request.plain && !hasTests) run.emit('result', unit, { title: '', status: 'passed' });
    if (lastRan) run.emit('done', unit);
  };
  // With this option Node may exit before the events have come to their end.
  if (process.execArgv.includes('--test-force-exit')) process.once('exit', finish);
  for await (const { type, data } of events) {
    if (type === 'test:start') {
      names.length = data.nesting;
      names.push(data.name);
    }
    if (type === 'test:diagnostic' && data.message.includes('generated asynchronous activity')) run.emit('failed', unit, { output: show(data.message) });
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const title = titleOf([...names.slice(0, data.nesting), data.name]);
    const { error, duration_ms: milliseconds } = data.details;
    if (data.name === run.request.token) {
      lastRan = error?.failureType !== 'cancelledByParent';
    } else if (run.isCanary(title)) {
      run.emit('result', unit, { title, excused: true, ...outcome(type, { details: data.details }) });
    } else if (data.details.type === 'suite' || data.name === path) {
      // A suite, or the file, fails on its own account when its body or one of its hooks does.
      if (error && error.failureType !== 'subtestsFailed' && !data.todo) run.emit('failed', unit, describe(error.cause ?? error));
    } else {
      hasTests = true;
      run.emit('result', unit, { title, index: ++index, milliseconds, ...outcome(type, data) });
    }
  }
  process.off('exit', finish);
  finish();
  yield '';
}
