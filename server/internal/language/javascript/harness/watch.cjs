// Reports, from the process that holds the tests, which of them is running and which lines it ran.
const { Coverage } = require('./coverage.cjs');

/** @typedef {import('./run.cjs').Unit} Unit */

// Fake timers replace the clock.
const clock = process.hrtime.bigint;
const now = () => Number(clock()) / 1e6;
// Reading coverage after each test may take this many milliseconds, and this share of the time.
// Past that, several tests share one reading.
const ALLOWANCE = 100;
const SHARE = 0.1;

class Watch {
  /** @param {import('./run.cjs').Run} run */
  constructor(run) {
    this.run = run;
    this.coverage = Object.keys(run.request.cover).length > 0 ? new Coverage(run.request) : undefined;
    /** @type {Unit | undefined} */
    this.unit = undefined;
    /** @type {string[]} */
    this.unread = [];
    this.running = 0;
    this.isLoading = false;
    this.started = now();
    this.spent = 0;
  }

  /** @param {Unit} unit */
  load(unit) {
    this.unit = unit;
    this.isLoading = true;
    this.run.emit('start', unit, { title: '' });
  }

  /**
   * @param {Unit} unit
   * @param {string} title
   */
  start(unit, title) {
    if (this.run.isCanary(title)) return;
    if (this.isLoading || unit.file !== this.unit?.file) this.read();
    this.unit = unit;
    this.running++;
    this.unread.push(title);
    this.run.emit('start', unit, { title });
  }

  /**
   * @param {Unit} unit
   * @param {string} title
   */
  stop(unit, title) {
    if (this.run.isCanary(title)) return;
    this.run.emit('stop', unit, { title });
    this.running = Math.max(0, this.running - 1);
    if (this.running === 0 && this.spent < ALLOWANCE + SHARE * (now() - this.started)) this.read();
  }

  /** Ends the loading of a file, and reports the lines that ran since the last reading. */
  read() {
    if (this.isLoading) this.run.emit('stop', this.unit, { title: '' });
    if (this.coverage) {
      const before = now();
      this.run.emit('ran', this.unit, { titles: this.unread, ...this.coverage.take(!this.isLoading) });
      this.spent += now() - before;
    }
    this.isLoading = false;
    this.unread = [];
  }
}

module.exports = { Watch };
