// Finds the inputs in a call's arguments, and swaps one in a copy. See example.Value for the kinds.
const { types } = require('node:util');
const { plan } = require('./plan.cjs');
const { LOCAL_ORIGIN, isPlain, fieldsOf } = require('./values.cjs');

/** @typedef {{kind: string, text: string}} Value */
/** @typedef {{keys: string[], value: Value, choices?: string[]}} Input The keys lead to it from the list of arguments. */

const MOST_DEPTH = 4;
const MOST_INPUTS = 24;
const MOST_ITEMS = 6;

/** Values that have no neighbours, each of which may stand for the others of its family. @type {unknown[][]} */
const FAMILIES = [[null, undefined], [NaN, Infinity, -Infinity, 0]];

/** @param {unknown} value */
const familyOf = (value) => (value === 0 ? undefined : FAMILIES.find((family) => family.includes(value)));

/** @param {any} value @returns {Value | undefined} */
function valueOf(value) {
  if (familyOf(value)) return { kind: 'name', text: String(value) };
  const list = (/** @type {unknown[]} */ items) => (items.length > 0 && items.length <= 100 ? { kind: 'list', text: [...items.keys()].join(',') } : undefined);
  if (typeof value === 'string') {
    const isFile = value.startsWith('/tmp/') || value.startsWith(`${plan.root}/`);
    return isFile || value.length > 4000 ? undefined : { kind: 'string', text: value.replace(LOCAL_ORIGIN, '') };
  }
  if (typeof value === 'number') return { kind: 'float', text: String(value) };
  if (typeof value === 'bigint') return { kind: 'int', text: String(value) };
  if (typeof value === 'boolean') return { kind: 'bool', text: String(value) };
  if (Buffer.isBuffer(value)) return value.length > 4000 ? undefined : { kind: 'bytes', text: value.toString('latin1') };
  if (Array.isArray(value)) return list(value);
  return isPlain(value) ? list(Object.keys(value)) : undefined;
}

/**
 * @param {unknown[]} args
 * @param {boolean} foreign A library's call keeps the server that it is aimed at.
 */
function inputsOf(args, foreign) {
  /** @type {Input[]} */
  const inputs = [];
  const left = args.map((held, index) => ({ keys: [String(index)], held }));
  for (const { keys, held } of left) {
    const value = valueOf(held);
    if (!value || inputs.length === MOST_INPUTS) continue;
    const isAddress = foreign && (/^[a-z]+:\/\//.test(value.text) || (isPlain(held) && ['port', 'host', 'hostname'].some((key) => key in Object(held))));
    if (!isAddress) inputs.push({ keys, value, choices: familyOf(held)?.map(String) });
    if (value.kind !== 'list' || keys.length === MOST_DEPTH) continue;
    for (const [key, item] of fieldsOf(Object(held)).slice(0, Array.isArray(held) ? MOST_ITEMS : MOST_INPUTS)) {
      if (key !== 'port' && !(foreign && /^host(name)?$/.test(key))) left.push({ keys: [...keys, key], held: item });
    }
  }
  return inputs;
}

/** @param {any} was @param {Value} to */
function varied(was, { kind, text }) {
  if (kind === 'name') return familyOf(was)?.find((other) => String(other) === text);
  if (kind === 'float') return Number(text);
  if (kind === 'int') return BigInt(text);
  if (kind === 'bool') return text === 'true';
  if (kind === 'bytes') return Buffer.from(text, 'latin1');
  if (kind === 'string') {
    const origin = was.match(LOCAL_ORIGIN)?.[0];
    return origin ? origin + text.replace(/^\/?/, '/') : text;
  }
  const positions = text ? text.split(',').map(Number) : [];
  if (Array.isArray(was)) return positions.map((position) => was[position]);
  const entries = Object.entries(was);
  return Object.setPrototypeOf(Object.fromEntries(positions.map((position) => entries[position]).filter(Boolean)), Object.getPrototypeOf(was));
}

/**
 * Returns a copy with one input swapped, or nothing if there is no such input.
 * @param {any} held @param {string[]} keys @param {Value} to @returns {any}
 */
function swap(held, [key, ...rest], to) {
  if (types.isProxy(held) || !(Array.isArray(held) || isPlain(held))) return undefined;
  const was = /** @type {any} */ (held)[key];
  const item = rest.length > 0 ? swap(was, rest, to) : undefined;
  if (rest.length > 0 ? !item : valueOf(was)?.kind !== to.kind) return undefined;
  const copy = Array.isArray(held) ? [...held] : Object.setPrototypeOf({ ...held }, Object.getPrototypeOf(held));
  return Object.assign(copy, { [key]: item ?? varied(was, to) });
}

module.exports = { inputsOf, swap };
