// One run of a framework. Its folder holds request.json, and a pipe that takes the events.
const { openSync, readFileSync, writeSync } = require('node:fs');
const { relative } = require('node:path');
const { inspect, stripVTControlCharacters } = require('node:util');
const { threadId } = require('node:worker_threads');
const { unmocked } = require('./unmocked.cjs');

/**
 * @typedef {object} Request The type request in suite/command.go explains each member.
 * @property {string} root
 * @property {string} token
 * @property {string} file
 * @property {boolean} plain
 * @property {Record<string, string[]> | null} only
 * @property {Record<string, string[]>} except
 * @property {{name: string, fails: boolean}[]} canaries
 * @property {string} complaint
 * @property {string[]} changed
 * @property {Record<string, [number, number][]>} cover
 * @property {string[]} generated
 */
/** @typedef {{file: string, project?: string}} Unit A test file, under one of a framework's configurations. */

const FOLDER_VARIABLE = 'PATCHLANE_RUN';
const SEPARATOR = ' > ';
// A pipe never interleaves writes of up to 4096 bytes.
const PIECE = 3800;
const MAX_TEXT = 8000;
// Tests replace these, with fakes and spies.
const { stringify } = JSON;
const writer = `${process.pid}.${threadId}`;

/**
 * A test may throw anything, even what cannot be made a string.
 * @param {unknown} value
 */
function show(value) {
  const text = stripVTControlCharacters(typeof value === 'string' ? value : inspect(value));
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT / 2)}\n…\n${text.slice(-MAX_TEXT / 2)}` : text;
}

/**
 * Gives what identifies a failure, and all that a person wants to see of it.
 * @param {any} error
 */
function describe(error) {
  const message = show(error?.message ?? error);
  const failure = `${show(error?.name ?? 'Error')}: ${message}`;
  const stack = typeof error?.stack === 'string' ? show(error.stack) : '';
  return { failure, output: stack.includes(message) ? stack : `${failure}\n${stack}` };
}

/** @param {string[]} names */
const titleOf = (names) => names.filter((name) => name !== '').join(SEPARATOR);

class Run {
  constructor(folder = process.env[FOLDER_VARIABLE]) {
    this.folder = folder;
    /** @type {Request} */
    this.request = JSON.parse(readFileSync(`${folder}/request.json`, 'utf8'));
    this.pipe = openSync(`${folder}/events`, 'a');
  }

  /** Keeps the tests, and the programs that they start, from knowing of the run. */
  hide(env = process.env) {
    delete env[FOLDER_VARIABLE];
  }

  /**
   * @param {string} path
   * @param {string} [project]
   * @returns {Unit}
   */
  unit(path, project) {
    return { file: relative(this.request.root, path), project };
  }

  /**
   * The type event in suite/events.go lists the kinds.
   * @param {string} kind
   * @param {Partial<Unit>} [unit]
   * @param {object} [details]
   */
  emit(kind, unit, details) {
    const ascii = stringify({ kind, ...unit, ...details }).replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
    for (let at = 0; at < ascii.length; at += PIECE) {
      unmocked(() => writeSync(this.pipe, `${this.request.token}${writer}${at + PIECE < ascii.length ? '+' : ':'}${ascii.slice(at, at + PIECE)}\n`));
    }
  }

  /** @param {string} title */
  isCanary(title) {
    return this.request.canaries.some(({ name }) => name === title);
  }

  /** @param {Unit} unit */
  mayLoad({ file }) {
    return !this.request.except[file]?.includes('');
  }

  /** @param {Unit} unit */
  wantsFile(unit) {
    const { only } = this.request;
    return this.mayLoad(unit) && (!only || unit.file in only || '' in only);
  }

  /**
   * A name may be any run of a title's parts, as Match in suite/names.go has it.
   * @param {Unit} unit
   * @param {string} title
   */
  wants(unit, title) {
    const { only, except } = this.request;
    if (this.isCanary(title)) return true;
    if (!this.mayLoad(unit) || except[unit.file]?.includes(title)) return false;
    if (!only) return true;
    const parts = SEPARATOR + title + SEPARATOR;
    const spaced = title.replaceAll(SEPARATOR, ' ');
    /** @param {string} name */
    const means = (name) => name === '' || name === spaced || title.startsWith(`${name}/`) || parts.includes(SEPARATOR + name + SEPARATOR);
    return [unit.file, ''].some((file) => only[file]?.some(means));
  }
}

// A second try must not hide a failure.
const RETRIED = 'It passed only when it was tried again.';

module.exports = { RETRIED, Run, describe, show, titleOf };
