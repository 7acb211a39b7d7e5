// Makes the calls of rewritten tests, and records each with how it ended.
const { types } = require('node:util');
const { endingOf } = require('./errors.cjs');
const { plan } = require('./plan.cjs');
const { noteConsuming } = require('./suite.cjs');
const { ENOUGH, starter, tick } = require('./trial.cjs');
const { LOCAL_ORIGIN, isObject, isPlain, member, write, show, stateOf } = require('./values.cjs');

/** @typedef {import('./sites.cjs').Site} Site */
/** @typedef {import('./trial.cjs').Trial} Trial */
/**
 * What script.cjs needs to make a call again and to check it.
 * @typedef {object} Detail
 * @property {({literal?: string, path?: string, varied: boolean})[]} args
 * @property {boolean} [awaited]
 * @property {boolean} [calledBack] Whether the result came to the last argument.
 * @property {string} [thrown] The message of an error.
 * @property {[string, string][]} [checks] Expressions with their values. The result is called got.
 */

/** The call that first returned each object, and the one that last did. @type {WeakMap<object, string>} */
const origins = new WeakMap();
/** @type {WeakMap<object, string>} */
const chains = new WeakMap();
const watched = new WeakSet();

/** @param {any} value @param {string} name */
function argumentText(value, name) {
  if (typeof value === 'function') return name || '() => …';
  const { text, exact } = write(value);
  return exact || !isObject(value) || isPlain(value) || Array.isArray(value) ? text : name || origins.get(value) || text;
}

/** An answer over HTTP, from fetch or from supertest and its like. @param {any} value */
const isResponse = (value) => isObject(value) && !isPlain(value) && typeof value.status === 'number' && 'headers' in value;

/** @param {any} response @param {string} body @param {string} reading The expression that reads the body. */
function answered(response, body, reading) {
  const checks = [['got.status', String(response.status)], [reading, JSON.stringify(body)]];
  return { result: `${response.status} ${show(body).slice(1, -1).replaceAll('\\"', '"')}`.trim(), checks };
}

/** @param {Map<string, {text: string, exact: boolean}>} state */
const checksOf = (state) => [...state].filter(([, { exact }]) => exact).map(([name, { text }]) => [name, text]);

/** One call, from its start to its end. */
class Call {
  /** @param {Trial} trial @param {Site} site @param {string} name @param {any} receiver @param {any[]} given */
  constructor(trial, site, name, receiver, given) {
    this.trial = trial;
    this.site = site;
    this.receiver = receiver;
    this.args = trial.vary(site, name, given);
    const owner = (site.chained && chains.get(receiver)) || site.receiver;
    this.text = `${owner ? member(owner, name) : name}(${this.args.map((value, index) => argumentText(value, site.args[index])).join(', ')})`;
    /** @type {[string, any][]} */
    const named = this.args.map((value, index) => [site.args[index], value]);
    this.objects = [/** @type {[string, any]} */ ([site.chained ? '' : site.receiver, receiver]), ...named].filter(([label, value]) => label && Object(value) === value);
    this.given = this.objects.filter(([label, value]) => origins.has(value) && this.text.includes(label)).map(([label, value]) => `${label} = ${origins.get(value)}`).join('; ');
    this.since = tick();
    this.number = trial.begin(site, this.text, this.given, this.since);
    this.before = this.number === undefined || site.callee === 'foreign' ? undefined : stateOf(this.objects);
    /** @type {Detail | undefined} */
    this.detail = trial.asked.detail ? { args: this.args.map((value, index) => argumentDetail(value, !Object.is(value, given[index]))) } : undefined;
  }

  /** @param {any} value @param {{result: string, checks: string[][]}} [told] */
  returned(value, told) {
    if (Object(value) === value) {
      chains.set(value, this.text);
      const isMadeByHelper = this.site.callee === 'helper' && !this.args.includes(value);
      if (isMadeByHelper || (!origins.has(value) && value !== this.receiver)) origins.set(value, this.text);
      watchRequest(value, this);
    }
    if (this.number === undefined) return;
    const { before } = this;
    const changed = new Map(before ? [...stateOf(this.objects)].filter(([name, { text }]) => before.get(name)?.text !== text) : []);
    const state = [...changed].map(([name, { text }]) => `${name} = ${text}`);
    const isMute = value === undefined ? state.length > 0 || this.site.callee !== 'product' || this.site.callback : value === this.receiver;
    const checks = this.detail && (told?.checks ?? checksOf(isMute ? changed : write(value).exact ? new Map([['got', write(value)]]) : stateOf([['got', value]])));
    this.trial.end(this.number, { outcome: 'returned', result: told?.result ?? (isMute ? '' : show(value)), state, detail: this.detail && { ...this.detail, checks } });
  }

  /** @param {any} error */
  threw(error) {
    if (this.number === undefined) return;
    const thrown = typeof error?.message === 'string' ? error.message : undefined;
    this.trial.end(this.number, error === ENOUGH ? {} : { ...endingOf(error), detail: this.detail && { ...this.detail, thrown } });
  }

  /** @param {Promise<any>} promise */
  async settled(promise) {
    if (this.detail) this.detail.awaited = true;
    try {
      const value = await promise;
      const isReadable = isResponse(value) && typeof value.clone === 'function' && !value.bodyUsed && !/event-stream/.test(value.headers.get('content-type'));
      if (isReadable) this.returned(value, answered(value, await value.clone().text(), 'await got.text()'));
      else this.returned(value, isResponse(value) && typeof value.text === 'string' ? answered(value, value.text, 'got.text') : undefined);
      return value;
    } catch (error) {
      this.threw(error);
      throw error;
    }
  }

  /** What a call later hands to its callback is recorded as a call of its own. @param {Function} callback */
  calledBack(callback) {
    const { trial, site, text, given, since, detail } = this;
    /** @this {unknown} @param {unknown[]} results */
    return function (...results) {
      const number = trial.begin({ ...site, id: `${site.id}:later` }, text, given, since);
      const [error, ...values] = results;
      const ending = error ? endingOf(error) : { outcome: 'returned', result: values.map(show).join(', ') };
      const checks = detail && checksOf(new Map([['got', write(values[0])]]));
      trial.end(number, { ...ending, detail: detail && { ...detail, calledBack: true, awaited: true, thrown: Object(error).message, checks } });
      return callback.apply(this, results);
    };
  }
}

/** @param {unknown} value @param {boolean} varied */
function argumentDetail(value, varied) {
  if (typeof value === 'string' && LOCAL_ORIGIN.test(value)) return { varied, path: value.replace(LOCAL_ORIGIN, '') };
  const { text, exact } = write(value);
  return { varied, literal: exact ? text : undefined };
}

/** The last call that built each request. @type {WeakMap<object, Call>} */
const builders = new WeakMap();

/** A request of supertest's is built by a chain of calls, and sent by its end method however the test waits for it. @param {any} request @param {Call} call */
function watchRequest(request, call) {
  if (types.isProxy(request) || !['then', 'end', 'expect'].every((name) => typeof request[name] === 'function')) return;
  builders.set(request, call);
  if (watched.has(request)) return;
  watched.add(request);
  const { end } = request;
  request.end = (/** @type {Function | undefined} */ callback) => {
    const { trial, site, text, detail } = builders.get(request) ?? call;
    const number = trial.begin({ ...site, id: `${site.id}:later` }, text, '');
    return end.call(request, (/** @type {unknown} */ error, /** @type {any} */ response) => {
      const { result, checks } = response ? answered(response, response.text ?? '', 'got.text') : { result: '', checks: [] };
      trial.end(number, response ? { outcome: 'returned', result, detail: detail && { ...detail, awaited: true, checks } } : endingOf(error));
      if (error && response) trial.write({ failed: true });
      callback?.(response ? null : error, response);
    });
  };
}

/** @param {Trial} trial @param {Site} site @param {string} name @param {any} receiver @param {any[]} args @param {(args: any[]) => any} make */
function record(trial, site, name, receiver, args, make) {
  if (trial.full && trial.open.size === 0 && !trial.closing && site.callee === 'product' && !/close|stop|end|destroy/i.test(name)) throw ENOUGH;
  const call = new Call(trial, site, name, receiver, args);
  let value;
  try {
    const given = site.callback && site.callee === 'product' ? [...call.args.slice(0, -1), call.calledBack(args.at(-1))] : call.args;
    value = starter.run({ trial, call: site.callee === 'product' ? call.number : undefined }, make, given);
  } catch (error) {
    call.threw(error);
    throw error;
  }
  // A promise with more to it must reach the test as it is.
  if (types.isPromise(value) && Object.keys(value).length === 0 && value.constructor.name === 'Promise') return call.settled(value);
  if (types.isPromise(value)) call.settled(value).catch(() => {});
  else call.returned(value);
  return value;
}

/** What rewritten tests call. @param {() => Trial | undefined} current */
function wrappers(current) {
  return {
    /** @param {number} index @param {any} callee */
    call(index, callee) {
      const site = plan.sites[index];
      if (typeof callee !== 'function' || !current()) return callee;
      /** @param {unknown[]} args */
      return function (...args) {
        const constructs = Boolean(new.target);
        const make = (/** @type {unknown[]} */ given) => (constructs ? new callee(...given) : callee(...given));
        const trial = current();
        return trial ? record(trial, site, constructs ? `new ${site.name}` : site.name, undefined, args, make) : make(args);
      };
    },
    /** @param {number} index @param {any} receiver */
    on(index, receiver) {
      const trial = current();
      if (Array.isArray(receiver) && /\.(pop|shift|splice)$/.test(plan.sites[index].name)) noteConsuming();
      if (!trial || Object(receiver) !== receiver || (Array.isArray(receiver) && receiver.constructor.name === 'Array')) return receiver;
      return new Proxy({}, {
        get(_, key) {
          const method = receiver[key];
          if (typeof method !== 'function') return method;
          return (/** @type {unknown[]} */ ...args) => record(trial, plan.sites[index], String(key), receiver, args, (given) => Reflect.apply(method, receiver, given));
        },
      });
    },
  };
}

module.exports = { wrappers };
