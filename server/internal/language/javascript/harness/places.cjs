// Finds a source file's lines in the script that V8 ran, which a loader or a build may have rewritten.
const { readFileSync } = require('node:fs');
const { dirname, relative, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');

/** @typedef {{line: number, offset: number}} Place */
/** @typedef {{sources: string[], sourceRoot?: string, mappings: string, folder: string}} SourceMap */

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
// What Jest and Vitest put before a module's first line, after its source map was made.
const WRAPPER = /^\(\{"Object\.<anonymous>":function\([^)]*\)\{|^'use strict';async \([^)]*\)=>\{\{/;

/** @param {string} url */
const pathOf = (url) => (url.startsWith('file:///') ? fileURLToPath(url) : url.replace(/\?.*/, ''));

/** @param {string} text */
const lineStarts = (text) => [0, ...[...text.matchAll(/\r\n|[\n\r\u2028\u2029]/g)].map(({ index, 0: end }) => index + end.length)];

/**
 * @param {string} path
 * @param {string} url
 * @returns {SourceMap | undefined}
 */
function readMap(path, url) {
  try {
    if (url.startsWith('data:')) return { ...JSON.parse(Buffer.from(url.slice(url.indexOf(',') + 1), 'base64').toString()), folder: dirname(path) };
    const file = resolve(dirname(path), pathOf(url));
    return { ...JSON.parse(readFileSync(file, 'utf8')), folder: dirname(file) };
  } catch {
    return undefined;
  }
}

/**
 * Decodes one segment of a source map: numbers in base 32, least digit first, with the sign lowest.
 * @param {string} segment
 */
function numbers(segment) {
  const found = [];
  let value = 0;
  let shift = 0;
  for (const letter of segment) {
    const digit = BASE64.indexOf(letter);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      found.push(value & 1 ? -(value >>> 1) : value >>> 1);
      value = shift = 0;
    }
  }
  return found;
}

/**
 * Gives, by source and line, each column of it that has a place in the script.
 * @param {SourceMap} map
 * @param {string} script
 */
function origins(map, script) {
  /** @type {{column: number, offset: number}[][][]} */
  const found = map.sources.map(() => []);
  const starts = lineStarts(script);
  starts[0] = WRAPPER.exec(script)?.[0].length ?? 0;
  let [source, line, column] = [0, 1, 0];
  for (const [row, segments] of map.mappings.split(';').entries()) {
    let offset = starts[row];
    for (const steps of segments.split(',').map(numbers)) {
      offset += steps[0] ?? 0;
      if (steps.length < 4) continue;
      [source, line, column] = [source + steps[1], line + steps[2], column + steps[3]];
      if (found[source]) (found[source][line] ??= []).push({ column, offset });
    }
  }
  return found;
}

/**
 * @param {[number, number][]} points
 * @param {{column: number, offset: number}[][]} lines
 * @returns {Place[]}
 */
function mapped(points, lines) {
  return points.flatMap(([line, column]) => {
    const distance = (/** @type {{column: number}} */ origin) => (origin.column >= column ? origin.column - column : 1e6 + column - origin.column);
    const nearest = (lines[line] ?? []).reduce((least, origin) => Math.min(least, distance(origin)), Infinity);
    return (lines[line] ?? []).filter((origin) => distance(origin) === nearest).map(({ offset }) => ({ line, offset }));
  });
}

/**
 * With no map, the script must have the source's layout, but for what wraps its first and last lines.
 * @param {[number, number][]} points
 * @param {string} source
 * @param {string} script
 * @returns {Place[] | undefined}
 */
function unmoved(points, source, script) {
  const own = lineStarts(source.replace(/^\uFEFF/, ''));
  const starts = lineStarts(script);
  const shift = own.length > 1 ? starts[1] - own[1] : (WRAPPER.exec(script)?.[0].length ?? 0);
  if (!own.every((start, row) => row === 0 || starts[row] === start + shift)) return undefined;
  return points.map(([line, column]) => ({ line, offset: own[line - 1] + shift + column }));
}

/**
 * A script is opaque if it may hold covered code that cannot be placed.
 * @param {import('./run.cjs').Request} request
 * @param {Set<string>} generated
 * @param {string} path
 * @param {string} script
 * @param {string} [mapUrl]
 * @returns {{isOpaque: boolean, files: [string, Place[]][]}}
 */
function place({ root, cover }, generated, path, script, mapUrl) {
  const name = relative(root, path);
  const map = mapUrl ? readMap(path, mapUrl) : undefined;
  if (name in cover && map?.sources?.length === 1 && map.mappings) return { isOpaque: false, files: [[name, mapped(cover[name], origins(map, script)[0])]] };
  if (name in cover) {
    const places = unmoved(cover[name], readFileSync(path, 'utf8'), script);
    return { isOpaque: !places, files: places ? [[name, places]] : [] };
  }
  if (!map?.sources || !map.mappings) return { isOpaque: true, files: [] };
  const names = map.sources.map((source) => relative(root, resolve(map.folder, map.sourceRoot ?? '', pathOf(source ?? ''))));
  const lines = names.some((source) => source in cover) ? origins(map, script) : [];
  return {
    isOpaque: names.some((source) => generated.has(source) || source.includes(':')),
    files: names.flatMap((source, index) => (source in cover ? [/** @type {[string, Place[]]} */ ([source, mapped(cover[source], lines[index])])] : [])),
  };
}

module.exports = { pathOf, place };
