// What instrument.cjs found out about the tree.
const { readFileSync } = require('node:fs');

/** @type {import('./instrument.cjs').Plan} */
const plan = JSON.parse(readFileSync(`${__dirname}/plan.json`, 'utf8'));

module.exports = { plan };
