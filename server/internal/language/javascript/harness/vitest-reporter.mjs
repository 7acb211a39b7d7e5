// Reports from Vitest's main process, and gives each worker vitest-worker.cjs as its first setup file.
import { subscribe } from 'node:diagnostics_channel';
import { writeFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';

// Vitest rewrites what it imports, so the rest is required.
const here = process.env.PATCHLANE_HARNESS ?? '';
/** @type {import('./run.cjs')} */
const { describe, RETRIED, Run, titleOf } = createRequire(here)('./run.cjs');

const NODE_POOLS = [undefined, 'forks', 'threads', 'vmForks', 'vmThreads'];
// Canaries would hide this, so it is never a fault.
const EMPTY = /^No test (suite )?found in/;

// Vitest does not say how a worker died, and stops its own with these two signals. readDeath in vary/worker.go reads this line.
subscribe('child_process', (/** @type {any} */ { process: child }) => child.once('exit', (/** @type {unknown} */ _, /** @type {NodeJS.Signals | null} */ signal) => {
  if (signal && signal !== 'SIGTERM' && signal !== 'SIGKILL') writeSync(2, `\na worker ended with status ${128 + constants.signals[signal]}\n`);
}));

/** @param {any} task */
const errorsOf = (task) => (task.result?.errors ?? []).filter((/** @type {any} */ error) => !EMPTY.test(error?.message));

/** @param {any[]} errors */
function describeAll(errors) {
  const described = errors.map(describe);
  return { failure: described[0]?.failure, output: described.map(({ output }, at) => [output, errors[at]?.diff && describe(errors[at].diff).failure.slice('Error: '.length)].filter(Boolean).join('\n')).join('\n') };
}

/**
 * @param {any} task
 * @returns {boolean}
 */
const hasRun = (task) => (task.tasks ? task.tasks.some(hasRun) : ['pass', 'fail'].includes(task.result?.state));

export default class Reporter {
  run = new Run();
  reported = new Set();
  /** @type {any} */
  vitest;

  /** @param {any} vitest */
  onInit(vitest) {
    const { run } = this;
    this.vitest = vitest;
    run.hide();
    delete process.env.PATCHLANE_HARNESS;
    const setup = join(run.folder ?? '', 'setup.mjs');
    writeFileSync(setup, `import { createRequire } from 'node:module';\nimport * as vitest from 'vitest';\n` +
      `createRequire(${JSON.stringify(here)})(${JSON.stringify(join(dirname(here), 'vitest-worker.cjs'))})(vitest, ${JSON.stringify(run.folder)});\n`);
    for (const { config, server, vite = server } of new Set([vitest, ...(vitest.projects ?? [])])) {
      Object.assign(config, { bail: 0, allowOnly: true, passWithNoTests: true });
      if (config.snapshotOptions) config.snapshotOptions.updateSnapshot = 'none';
      vite?.config.server.fs.allow.push(run.folder);
      if (!config.browser?.enabled && NODE_POOLS.includes(config.pool) && !config.setupFiles.includes(setup)) config.setupFiles = [setup, ...config.setupFiles];
    }
    const unitOf = (/** @type {any} */ file) => run.unit(file.moduleId ?? file[1], nameOf(file.project ?? file[0]));
    const nameOf = (/** @type {any} */ project) => project.name ?? project.getName();
    vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
      /** @param {any[]} files */
      async sort(files) {
        const chosen = files.filter((file) => run.wantsFile(unitOf(file)));
        for (const file of chosen) run.emit('expected', unitOf(file));
        return super.sort(chosen);
      }
    };
  }

  /** @param {[string, {state?: string} | undefined][]} updates */
  onTaskUpdate(updates) {
    for (const [id, result] of updates) {
      const task = this.vitest.state.idMap.get(id);
      if (task?.filepath && ['pass', 'fail'].includes(result?.state ?? '')) this.reportFile(task);
    }
  }

  // Version 3 replaced onFinished by onTestRunEnd, and calls both.
  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    const { run, vitest } = this;
    for (const file of vitest.state.getFiles()) {
      if (['pass', 'fail', 'skip', 'todo'].includes(file.result?.state ?? file.mode)) this.reportFile(file);
    }
    for (const error of vitest.state.getUnhandledErrors()) {
      const file = vitest.state.getFiles().find((/** @type {any} */ { filepath }) => filepath === error?.VITEST_TEST_PATH);
      run.emit('failed', file && run.unit(file.filepath, file.projectName), describe(error));
    }
    run.emit('end');
  }

  /** @param {any} file */
  reportFile(file) {
    const { run } = this;
    const unit = run.unit(file.filepath, file.projectName);
    if (this.reported.has(file.id) || !run.wantsFile(unit)) return;
    this.reported.add(file.id);
    let index = 0;
    /** @type {(task: any, names: string[], setUpErrors: any[]) => void} */
    const visit = (task, names, setUpErrors) => {
      const errors = errorsOf(task);
      if (task.tasks) {
        if (errors.length > 0) run.emit(file.tasks.length === 0 ? 'fault' : 'failed', unit, describeAll(errors));
        for (const inner of task.tasks) visit(inner, [...names, inner.name], errors.length > 0 && !hasRun(task) ? errors : setUpErrors);
        return;
      }
      const title = titleOf(names);
      const { state, duration, note, retryCount } = task.result ?? {};
      if (!run.wants(unit, title)) return;
      const report = (/** @type {object} */ outcome) => run.emit('result', unit, { title, index: ++index, milliseconds: duration ?? 0, ...outcome });
      if (state === 'pass' && retryCount > 0) report({ status: 'failed', output: RETRIED, failure: RETRIED });
      else if (state === 'pass') report({ status: 'passed' });
      else if (state === 'fail') report({ status: 'failed', ...describeAll(errors) });
      else if (setUpErrors.length > 0) report({ status: 'errored', ...describeAll(setUpErrors) });
      else if (state === 'skip' || task.mode !== 'run') report({ status: 'skipped', output: note });
    };
    visit(file, [], []);
    run.emit('done', unit);
  }
}
