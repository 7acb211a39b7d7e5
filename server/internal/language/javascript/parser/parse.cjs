// What every script that reads source shares. Offsets count UTF-16 units, as JavaScript's strings do.
const { readFileSync } = require('node:fs');
const babel = require('@babel/parser');

/** @typedef {import('@babel/types').Node} Node */
/** @typedef {{start: number, end: number, text: string}} Edit */

/**
 * A file's name does not settle its dialect, so each that it may be in is tried.
 * @param {string} name
 * @returns {babel.ParserPlugin[][]}
 */
function dialects(name) {
  if (/\.[cm]?ts$/.test(name)) return [['typescript']];
  if (/\.tsx$/.test(name)) return [['typescript', 'jsx']];
  return [['jsx'], ['jsx', 'flow']];
}

/**
 * Returns nothing for a file that does not parse.
 * @param {string} name
 * @param {string} source
 * @param {babel.ParserOptions} [options]
 * @returns {import('@babel/types').File | undefined}
 */
function parse(name, source, options) {
  for (const decorators of /** @type {const} */ (['decorators-legacy', 'decorators'])) {
    for (const dialect of dialects(name)) {
      try {
        return babel.parse(source, {
          sourceType: 'unambiguous',
          errorRecovery: true,
          attachComment: false,
          allowAwaitOutsideFunction: true,
          allowReturnOutsideFunction: true,
          plugins: [...dialect, decorators, 'decoratorAutoAccessors', 'explicitResourceManagement', 'deprecatedImportAssert'],
          ...options,
        });
      } catch {
        continue;
      }
    }
  }
  return undefined;
}

/**
 * Visits each node before those inside it, which are left out if visit returns false.
 * It keeps its own stack, since a long chain of operators is deeper than the engine's.
 * @param {Node} root
 * @param {(node: Node, parent: Node | undefined, key: string) => boolean | void} visit
 */
function walk(root, visit) {
  /** @type {[Node, Node | undefined, string][]} */
  const left = [[root, undefined, '']];
  for (let next = left.pop(); next; next = left.pop()) {
    const [node] = next;
    if (visit(...next) === false) continue;
    for (const [key, value] of Object.entries(node).reverse()) {
      if (key === 'comments' || key === 'tokens') continue;
      for (const child of [value].flat().reverse()) {
        if (typeof child?.type === 'string') left.push([child, node, key]);
      }
    }
  }
}

/**
 * Applies edits that do not overlap. Those at one offset keep their order.
 * @param {string} source
 * @param {Edit[]} edits
 */
function splice(source, edits) {
  let result = '';
  let at = 0;
  for (const { start, end, text } of [...edits].sort((a, b) => a.start - b.start)) {
    result += source.slice(at, start) + text;
    at = end;
  }
  return result + source.slice(at);
}

/**
 * Answers the request on standard input.
 * @param {(request: any) => unknown} answer
 */
function serve(answer) {
  process.stdout.write(JSON.stringify(answer(JSON.parse(readFileSync(0, 'utf8')))));
}

/**
 * Answers a request that maps files' names to their source, with a map of the same names.
 * @param {(name: string, source: string) => unknown} answer
 */
function serveEach(answer) {
  serve((/** @type {Record<string, string>} */ files) => Object.fromEntries(Object.entries(files).map(([name, source]) => [name, answer(name, source)])));
}

module.exports = { parse, walk, splice, serve, serveEach };
