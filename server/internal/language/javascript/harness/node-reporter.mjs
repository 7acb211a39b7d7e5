// The reporter for Node's own runner, in the process that holds one test file.
import { describe, Run, show, titleOf } from './run.cjs';
import { Watch } from './watch.cjs';

export const run = new Run();
export const unit = { file: run.request.file };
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
  for await (const { type, data } of events) {
    const hasEnded = type === 'test:pass' || type === 'test:fail';
    if (type === 'test:start') {
      names.length = data.nesting;
      names.push(data.name);
    } else if (type === 'test:diagnostic' && data.message.includes('generated asynchronous activity')) {
      run.emit('failed', unit, { output: show(data.message) });
    } else if (hasEnded && data.name === run.request.token) {
      lastRan = data.details.error?.failureType !== 'cancelledByParent';
    } else if (hasEnded && data.details.type !== 'suite') {
      const title = titleOf([...names.slice(0, data.nesting), data.name]);
      hasTests ||= !run.isCanary(title);
      run.emit('result', unit, { title, index: ++index, milliseconds: data.details.duration_ms, ...outcome(type, data) });
    }
  }
  watch.read();
  if (lastRan && run.request.plain && !hasTests) run.emit('result', unit, { title: '', status: 'passed' });
  if (lastRan) run.emit('done', unit);
  yield '';
}
