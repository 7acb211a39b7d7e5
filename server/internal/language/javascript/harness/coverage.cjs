// Reads V8's own counts, so the code under test is exactly what it is in any other run.
const { Session } = require('node:inspector');
const { pathOf, place } = require('./places.cjs');
const { unmocked } = require('./unmocked.cjs');

/** @typedef {import('node:inspector').Profiler.FunctionCoverage} FunctionCoverage */

const STARTERS = new Map([
  ['node:child_process', ['spawn', 'spawnSync']],
  ['node:internal/worker', ['Worker']],
]);

/**
 * The innermost range that holds an offset has its count.
 * @param {FunctionCoverage['ranges']} ranges
 * @param {number} offset
 */
function hasRun(ranges, offset) {
  let size = Infinity;
  let ran = false;
  for (const { startOffset, endOffset, count } of ranges) {
    if (startOffset <= offset && offset < endOffset && endOffset - startOffset <= size) {
      size = endOffset - startOffset;
      ran = count > 0;
    }
  }
  return ran;
}

class Coverage {
  /** @param {import('./run.cjs').Request} request */
  constructor(request) {
    this.request = request;
    this.generated = new Set(request.generated);
    /** @type {Map<string, {path: string, mapUrl?: string, places?: ReturnType<typeof place>}>} */
    this.scripts = new Map();
    /** @type {Set<string>} */
    this.loaded = new Set();
    this.isOpaque = false;
    this.session = new Session();
    this.session.connect();
    this.session.on('Debugger.scriptParsed', ({ params }) => {
      const path = pathOf(params.url);
      const name = path.slice(request.root.length + 1);
      if (path.startsWith(`${request.root}/`) && (name in request.cover || this.generated.has(name))) {
        this.scripts.set(params.scriptId, { path, mapUrl: params.sourceMapURL });
      }
    });
    this.ask('Debugger.enable');
    this.ask('Debugger.setSkipAllPauses', { skip: true });
    this.ask('Profiler.enable');
    this.ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }

  /**
   * A session with its own thread answers at once.
   * @param {string} method
   * @param {object} [params]
   * @returns {any}
   */
  ask(method, params) {
    let answer;
    this.session.post(method, params, (_, result) => { answer = result; });
    return answer;
  }

  /** For a framework that loads each test file's modules afresh. */
  forgetLoaded() {
    this.loaded.clear();
    this.isOpaque = false;
  }

  /**
   * Gives the lines that ran since the last call, with an entry for each file that has been loaded.
   * They are not all known once built code has no source map, or a test starts another program.
   * @param {boolean} inTests
   */
  take(inTests) {
    /** @type {Record<string, number[]>} */
    const lines = Object.fromEntries([...this.loaded].map((name) => [name, []]));
    /** @type {import('node:inspector').Profiler.ScriptCoverage[]} */
    const counted = this.ask('Profiler.takePreciseCoverage').result;
    let startedProgram = false;
    for (const { scriptId, url, functions } of counted) {
      startedProgram ||= inTests && functions.some(({ functionName, ranges }) => ranges[0].count > 0 && STARTERS.get(url)?.includes(functionName));
      const script = this.scripts.get(scriptId);
      if (!script) continue;
      script.places ??= unmocked(() => place(this.request, this.generated, script.path, this.ask('Debugger.getScriptSource', { scriptId })?.scriptSource ?? '', script.mapUrl));
      this.isOpaque ||= script.places.isOpaque;
      const ranges = functions.flatMap((counts) => counts.ranges);
      for (const [name, places] of script.places.files) {
        this.loaded.add(name);
        lines[name] = [...(lines[name] ?? []), ...places.filter(({ offset }) => hasRun(ranges, offset)).map(({ line }) => line)];
      }
    }
    return { lines, unknown: this.isOpaque || startedProgram };
  }
}

module.exports = { Coverage };
