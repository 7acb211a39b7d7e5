// Reports a run as one JSON event a line. It runs in node's parent process, which loads no test.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';

/** @type {{token: string, cover: string[] | null}} */
const { token, cover } = JSON.parse(process.env.PATCHLANE_REQUEST ?? '');

/** @param {object} event */
const line = (event) => `\n${token}${JSON.stringify(event)}\n`;

/**
 * A test may throw anything, even what cannot be made a string.
 * @param {unknown} value
 */
const show = (value) => (typeof value === 'string' ? value : inspect(value));

/**
 * Says of each line with code on it whether it ran, from V8's counts.
 * @param {string} folder
 */
function coverage(folder) {
  /** @type {Record<string, Record<number, boolean>>} */
  const files = {};
  const scripts = readdirSync(folder).flatMap((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')).result);
  for (const name of cover ?? []) {
    const source = readFileSync(name, 'utf8');
    const counts = new Uint8Array(source.length);
    for (const script of scripts.filter(({ url }) => url === pathToFileURL(resolve(name)).href)) {
      const own = new Uint8Array(source.length);
      // Ranges come outermost first.
      for (const { ranges } of script.functions) {
        for (const { count, startOffset, endOffset } of ranges) own.fill(Math.min(count, 1), startOffset, endOffset);
      }
      own.forEach((ran, at) => { counts[at] |= ran; });
    }
    files[name] = {};
    let offset = 0;
    for (const [index, text] of source.split('\n').entries()) {
      if (!/^\s*([\])};,\s]*$|\/[/*]|\*)/.test(text)) files[name][index + 1] = counts[offset + text.search(/[^\s}]/)] > 0;
      offset += text.length + 1;
    }
  }
  return files;
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') {
      titles.length = data.nesting;
      titles.push(data.name);
    } else if (type === 'test:stdout' || type === 'test:stderr') {
      const starts = data.message.indexOf(token);
      yield line(starts < 0 ? { kind: 'output', output: data.message } : { kind: 'start', title: JSON.parse(data.message.slice(starts + token.length)) });
    } else if (type === 'test:pass' || type === 'test:fail') {
      const { error, type: shape } = data.details;
      const cause = error?.cause ?? error;
      yield line({
        kind: data.skip || data.todo ? 'skipped' : type.slice('test:'.length),
        title: [...titles.slice(0, data.nesting), data.name].join(' > '),
        suite: shape === 'suite',
        reason: error?.failureType,
        failure: cause && `${show(cause.name ?? 'Error')}: ${show(cause.message ?? cause)}`,
        output: cause && show(cause.stack ?? cause),
      });
    }
  }
  const folder = process.env.NODE_V8_COVERAGE;
  yield line({ kind: 'end', coverage: folder && existsSync(folder) ? coverage(folder) : undefined });
}
