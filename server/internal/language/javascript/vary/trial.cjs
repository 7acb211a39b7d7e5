// The state of one trial, and its records. See example.Trial and example.Record.
const { AsyncLocalStorage } = require('node:async_hooks');
const { writeSync } = require('node:fs');
const { inputsOf, swap } = require('./inputs.cjs');
const { isPlain } = require('./values.cjs');

/** @typedef {import('./sites.cjs').Site} Site */
/** @typedef {{site: string, nth: number, to: import('./inputs.cjs').Value}} Change */
/** @typedef {{test: string, changes?: Change[], calls: number, timeout_ms: number, detail?: boolean}} Asked */

/** Thrown through a test that has made all the calls that were asked for. */
const ENOUGH = new Error('the trial has seen enough');

/** The trial, and the call in it, that started the work that is now running. @type {AsyncLocalStorage<{trial: Trial, call?: number}>} */
const starter = new AsyncLocalStorage();

/** A clock that ticks at each call, and the time at which each block last ran. */
let now = 0;
/** @type {number[]} */
const lastRan = [];

/** @param {number} block */
function ran(block) {
  lastRan[block] = now;
}

const tick = () => ++now;

class Trial {
  /** @type {Map<Site, number>} */
  visits = new Map();
  /** The calls under way, with the time at which each began. @type {Map<number, number>} */
  open = new Map();
  calls = 0;
  over = false;
  /** Set once the test's own body has ended, so that it may clean up. */
  closing = false;
  /** Set if work that an earlier trial started has failed, since this one may be waiting for it. */
  disturbed = false;
  unwritten = '';

  /** @param {Asked} asked @param {number} file */
  constructor(asked, file) {
    this.asked = asked;
    this.file = file;
    this.changes = asked.changes ?? [];
    this.recording = this.changes.length === 0 || Boolean(asked.detail);
  }

  get full() {
    return this.calls >= this.asked.calls;
  }

  /** @param {object} record @param {boolean} [urgent] Whether the process might die before the next. */
  write(record, urgent) {
    if (this.over) return;
    this.unwritten += `${JSON.stringify(record)}\n`;
    if (!urgent) return;
    writeSync(this.file, this.unwritten);
    this.unwritten = '';
  }

  /** Records a call's inputs, or swaps one. @param {Site} site @param {string} name @param {unknown[]} args */
  vary(site, name, args) {
    const nth = this.visits.get(site) ?? 0;
    this.visits.set(site, nth + 1);
    for (const { keys, value, choices } of this.changes.length > 0 || this.full ? [] : inputsOf(args, site.callee === 'foreign')) {
      const fields = keys.slice(1).filter((key) => !/^\d+$/.test(key));
      const slot = `${name}#${[keys[0], ...fields].join('.')}`;
      const label = fields.at(-1) ?? (value.kind === 'list' ? site.args[Number(keys[0])] || 'the argument' : '');
      this.write({ input: { site: `${site.id}#${JSON.stringify(keys)}`, nth, slot, value, label, choices } });
    }
    for (const change of this.changes) {
      if (change.nth !== nth || !change.site.startsWith(`${site.id}#`)) continue;
      /** @type {string[]} */
      const keys = JSON.parse(change.site.slice(site.id.length + 1));
      const swapped = swap(args, keys, change.to);
      if (!swapped) continue;
      // An object may have lost a field that it must have, and a type may forbid null. A crash then proves nothing.
      const value = keys.reduce((held, key) => held[key], swapped);
      if (isPlain(value) || ((value ?? null) === null && /\.[cm]?tsx?$/.test(site.path))) this.write({ failed: true });
      this.recording = true;
      args = swapped;
    }
    return args;
  }

  /** Returns the call's number, if it is recorded. @param {Site} site @param {string} text @param {string} given @param {number} [since] */
  begin(site, text, given, since = tick()) {
    if (!this.recording || this.full || this.closing) return undefined;
    this.write({ call: { site: site.id, path: site.path, line: site.line, callee: site.callee, text, given } }, true);
    this.open.set(this.calls, since);
    return this.calls++;
  }

  /** @param {number | undefined} call @param {object} ending */
  end(call, ending) {
    const since = call === undefined ? undefined : this.open.get(call);
    if (call === undefined || since === undefined) return;
    this.open.delete(call);
    const blocks = lastRan.flatMap((time, block) => (time >= since ? [block] : []));
    this.write({ return: { call, ...ending, blocks } }, this.open.size > 0);
  }

  /** A call that has returned may still crash the process, through work that it left running. @param {number} call @param {object} ending */
  endLate(call, ending) {
    if (!this.open.has(call)) this.write({ return: { call, ...ending, late: true } });
  }
}

module.exports = { Trial, ENOUGH, starter, ran, tick };
