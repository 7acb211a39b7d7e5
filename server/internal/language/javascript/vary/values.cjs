// Writes values as JavaScript would. It calls none of their getters, so looking changes nothing.
const { types } = require('node:util');
const { Server } = require('node:net');
const { Stream } = require('node:stream');
const { plan } = require('./plan.cjs');

const MOST_DEPTH = 5;
const MOST_PARTS = 200;
const LONGEST = 2000;
/** Matches the start of "http://127.0.0.1:41873/orders", whose port is an accident. */
const LOCAL_ORIGIN = /^https?:\/\/(?:localhost|127\.0\.0\.1|\[::1?\]):\d+/;
const ACCIDENTS = /(?<=localhost|127\.0\.0\.1|\[::1?\]):\d{5}\b|(?<=\/tmp\/)[\w.-]+/g;

/** @param {unknown} value @returns {value is Record<string, any>} */
const isObject = (value) => typeof value === 'object' && value !== null;

/** Jest has an Object of its own, so prototypes are told by their depth. @param {unknown} value */
function isPlain(value) {
  if (!isObject(value) || types.isProxy(value) || types.isModuleNamespaceObject(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** @param {any} value @returns {string} */
const classOf = (value) => Object.getPrototypeOf(value)?.constructor?.name ?? '';

/** @param {any} value */
const isOpaque = (value) => types.isProxy(value) || types.isPromise(value) || types.isModuleNamespaceObject(value) || value instanceof Stream || value instanceof Server || classOf(value) === 'Timeout';

/** @param {object} value @returns {[string, any][]} */
function fieldsOf(value) {
  const hidden = isPlain(value) ? [] : plan.hidden;
  return Object.keys(value).slice(0, MOST_PARTS).flatMap((key) => {
    const field = Object.getOwnPropertyDescriptor(value, key);
    return field && 'value' in field && !hidden.includes(key) ? [/** @type {[string, any]} */ ([key, field.value])] : [];
  });
}

/** @param {string} key */
const isName = (key) => /^[A-Za-z_$][\w$]*$/.test(key);

/** @param {string} owner @param {string} key */
const member = (owner, key) => (isName(key) ? `${owner}.${key}` : `${owner}[${/^\d+$/.test(key) ? key : JSON.stringify(key)}]`);

/**
 * @param {unknown} root
 * @returns {{text: string, exact: boolean}} Exact text is source that makes an equal value.
 */
function write(root) {
  let exact = true;
  let parts = 0;
  const roughly = (/** @type {string} */ text) => {
    exact = false;
    return text;
  };
  /** @param {any} value @param {unknown[]} around @returns {string} */
  function part(value, around) {
    if (typeof value === 'string') return JSON.stringify(value);
    if (typeof value === 'bigint') return `${value}n`;
    if (typeof value === 'function') return roughly('function');
    if (typeof value === 'symbol') return roughly(String(value));
    if (!isObject(value)) return Object.is(value, -0) ? '-0' : String(value);
    if (around.includes(value) || around.length > MOST_DEPTH || ++parts > MOST_PARTS) return roughly('…');
    if (isOpaque(value)) return roughly(types.isProxy(value) ? 'Proxy' : classOf(value));
    const inner = (/** @type {unknown} */ item) => part(item, [...around, value]);
    if (Array.isArray(value)) return `[${Array.from(value.slice(0, MOST_PARTS), inner).join(', ')}${value.length > MOST_PARTS ? roughly(', …') : ''}]`;
    if (types.isDate(value)) return `new Date(${Number.isNaN(value.getTime()) ? 'NaN' : inner(value.toISOString())})`;
    if (types.isRegExp(value)) return String(value);
    if (types.isMap(value) || types.isSet(value)) return `new ${types.isMap(value) ? 'Map' : 'Set'}(${inner([...value])})`;
    if (Buffer.isBuffer(value)) return `Buffer.from(${inner(value.toString('latin1', 0, LONGEST))}, "latin1")`;
    if (types.isNativeError(value)) return roughly(`${value.name}: ${value.message}`);
    if (/^URL(SearchParams)?$/.test(classOf(value))) return `new ${classOf(value)}(${inner(String(value))})`;
    const fields = fieldsOf(value).map(([key, field]) => `${isName(key) && key !== '__proto__' ? key : key === '__proto__' ? '["__proto__"]' : JSON.stringify(key)}: ${inner(field)}`);
    return `${isPlain(value) ? '' : roughly(`${classOf(value)} `)}{${fields.length > 0 ? ` ${fields.join(', ')} ` : ''}}`;
  }
  try {
    const whole = part(root, []);
    const text = whole.length > LONGEST ? `${whole.slice(0, LONGEST)}…` : withoutAccidents(whole);
    return { text, exact: exact && text === whole };
  } catch {
    return { text: '…', exact: false };
  }
}

/** @param {string} text */
const withoutAccidents = (text) => text.replace(ACCIDENTS, (found) => (found.startsWith(':') ? '' : '…'));

/** @param {unknown} value */
const show = (value) => write(value).text;

/**
 * The fields of named objects and of those inside them, each by the expression that reads it.
 * @param {[string, unknown][]} objects
 */
function stateOf(objects) {
  /** @type {Map<string, ReturnType<typeof write>>} */
  const state = new Map();
  const seen = new Set();
  /** @param {string} name @param {any} value @param {number} depth */
  function add(name, value, depth) {
    if (state.size > MOST_PARTS || seen.has(value)) return;
    const calls = typeof value === 'function' && Object.hasOwn(value, 'mock') && value.mock?.calls;
    if (calls) state.set(`${name}.mock.calls`, write(calls));
    if (typeof value === 'function' || (isObject(value) && isOpaque(value))) return;
    const fields = isObject(value) && depth < 3 && !Array.isArray(value) && !ArrayBuffer.isView(value) ? fieldsOf(value) : [];
    if (fields.length > 0) seen.add(value);
    else state.set(name, write(value));
    for (const [key, field] of fields) add(member(name, key), field, depth + 1);
  }
  for (const [name, value] of objects) add(name, value, 0);
  return state;
}

module.exports = { LOCAL_ORIGIN, isObject, isPlain, fieldsOf, member, write, show, stateOf, withoutAccidents };
