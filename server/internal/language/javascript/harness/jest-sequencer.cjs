// Jest runs the files that its sequencer returns, so this one chooses them.
const { Run } = require('./run.cjs');

/** @typedef {{path: string, context: {config: {id?: string, name?: string}}}} JestFile */

module.exports = class Sequencer {
  /** @param {JestFile[]} files */
  sort(files) {
    const run = new Run();
    const unitOf = (/** @type {JestFile} */ { path, context: { config } }) => run.unit(path, config.id ?? config.name);
    const chosen = files.filter((file) => run.wantsFile(unitOf(file))).sort((a, b) => a.path.localeCompare(b.path, 'en'));
    for (const file of chosen) run.emit('expected', unitOf(file));
    return chosen;
  }

  cacheResults() {}
};
