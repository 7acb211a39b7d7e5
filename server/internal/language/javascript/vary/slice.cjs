// Cuts out of a test file what one call needs, with the arguments that were recorded in place of a table's.
const { splice } = require('../parser/parse.cjs');
const { siteID, unbound, isAssertion, declaresTest, isHook } = require('./sites.cjs');
const { visitAll, isFunction, isCall, chainOf, namesIn, declaredBy, importsOf } = require('./syntax.cjs');

/** @typedef {import('./syntax.cjs').Node} Node */
/** @typedef {import('./calls.cjs').Detail & {site: string, changesState: boolean}} Step A recorded call. */
/** @typedef {{node: Node, text: string, names: Set<string>, declares: string[], inTest: boolean, varied: boolean}} Piece */

const isLoop = (/** @type {Node} */ node) => /^(For|While|DoWhile)/.test(node.type);

/** @param {Node} root @param {(node: Node) => boolean} matches */
function outermost(root, matches) {
  /** @type {Node[]} */
  const found = [];
  visitAll(root, (node) => !(matches(node) && found.push(node)));
  return found;
}

class Slicer {
  /** @param {string} name @param {string} source @param {Node} file @param {Step[]} steps Those up to the wanted call. */
  constructor(name, source, file, steps) {
    this.name = name;
    this.source = source;
    this.file = file;
    this.steps = steps;
    this.imports = importsOf(file);
  }

  /** @param {Node} node */
  stepsAt(node) {
    return isCall(node) ? this.steps.filter((step) => step.site === siteID(this.name, node)) : [];
  }

  /** The arguments of a call that are better written as values. @param {Node} call @param {Step} step @returns {[Node[], string][]} */
  replacements(call, step) {
    if (call.arguments.some((/** @type {Node} */ argument) => argument.type === 'SpreadElement')) {
      return step.args.every((argument) => argument.literal) ? [[call.arguments, step.args.map((argument) => argument.literal).join(', ')]] : [];
    }
    return step.args.flatMap(({ literal, varied }, index) => {
      const argument = call.arguments[index];
      const isChangedByCall = argument.type === 'Identifier' && step.changesState && /^[[{]|^new /.test(literal ?? '');
      return literal && (varied || (namesIn(argument).size > 0 && !isChangedByCall)) ? [/** @type {[Node[], string]} */ ([[argument], literal])] : [];
    });
  }

  /** @param {Node} root @param {boolean} inTest @returns {Piece} */
  piece(root, inTest) {
    /** @type {import('../parser/parse.cjs').Edit[]} */
    const edits = [];
    const replaced = new Set();
    const repeated = new Set();
    let varied = false;
    visitAll(root, (node, parent) => {
      if (replaced.has(node)) return false;
      if (repeated.has(parent) || isLoop(node) || (isFunction(node) && !isHook(parent))) repeated.add(node);
      const steps = this.stepsAt(node);
      const step = steps.at(-1);
      const isVaried = step?.args.some((argument) => argument.varied);
      if (!step || (repeated.has(node) && !(isVaried && steps.length === 1))) return true;
      for (const [nodes, text] of this.replacements(node, step)) {
        edits.push({ start: nodes[0].start - root.start, end: nodes[nodes.length - 1].end - root.start, text });
        nodes.forEach((argument) => replaced.add(argument));
      }
      for (const [index, argument] of step.args.entries()) {
        const address = argument.varied && argument.path !== undefined && node.arguments[index];
        if (address) edits.push({ start: address.start - root.start, end: address.end - root.start, text: `new URL(${this.source.slice(address.start, address.end)}).origin + ${JSON.stringify(argument.path)}` });
        varied ||= argument.varied && Boolean(address || argument.literal);
      }
      return true;
    });
    const indent = this.source.slice(root.start - root.loc.start.column, root.start).match(/^\s*/)?.[0];
    const text = splice(this.source.slice(root.start, root.end), edits).replaceAll(`\n${indent}`, '\n');
    return { node: root, text, names: namesIn(root, replaced), declares: declaredBy(root), inTest, varied };
  }

  /** The wanted call. One that is bound is simply made, and one that takes a callback gives a promise. @param {Node} node @returns {Piece} */
  wanted(node) {
    const step = this.steps[this.steps.length - 1];
    const call = unbound(node, this.source);
    if (call === node && !step.calledBack) return this.piece(node, true);
    const textOf = (/** @type {Node} */ part) => this.source.slice(part.start, part.end);
    /** @type {Node[]} */
    const args = step.calledBack ? call.arguments.slice(0, -1) : call.arguments;
    const receiver = call.callee.object ? `.bind(${textOf(call.callee.object)})` : '';
    const callee = step.calledBack ? `promisify(${textOf(call.callee)}${receiver})` : textOf(call.callee);
    const text = `${callee}(${args.map((argument, index) => step.args[index]?.literal ?? textOf(argument)).join(', ')})`;
    const names = new Set([call.callee, ...args.filter((_, index) => !step.args[index]?.literal)].flatMap((part) => [...namesIn(part)]));
    return { node, text, names, declares: [], inTest: true, varied: step.args.some(({ varied, literal }) => varied && literal) };
  }

  /** What a statement does apart from its assertions. @param {Node} statement @param {boolean} inTest @returns {Piece[]} */
  piecesOf(statement, inTest) {
    if (declaredBy(statement).length > 0) return [this.piece(statement, inTest)];
    const isMochaSetting = /^\.(timeout|slow|retries)$/.test(chainOf(statement).join('.'));
    if (isMochaSetting || outermost(statement, declaresTest).length > 0) return [];
    if (statement.type === 'ExpressionStatement' && isAssertion(statement, this.imports)) {
      return outermost(statement, (node) => this.stepsAt(node).length > 0).flatMap((call) => {
        const step = /** @type {Step} */ (this.stepsAt(call).at(-1));
        const piece = this.piece(call, inTest);
        return step.thrown === undefined ? [{ ...piece, text: `${step.awaited ? 'await ' : ''}${piece.text};` }] : [];
      });
    }
    const asserts = outermost(statement, (node) => node.type === 'ExpressionStatement' && isAssertion(node, this.imports)).length > 0;
    return asserts && !isHook(statement.expression) ? [] : [this.piece(statement, inTest)];
  }

  /** The nodes from the file down to the wanted call. @returns {Node[]} */
  pathToCall() {
    const parents = new Map();
    const wanted = this.steps[this.steps.length - 1].site;
    /** @type {Node[]} */
    const path = [];
    visitAll(this.file, (node, parent) => {
      parents.set(node, parent);
      if (isCall(node) && siteID(this.name, unbound(node, this.source)) === wanted) path.push(node);
    });
    while (parents.get(path[0])) path.unshift(parents.get(path[0]));
    return path;
  }

  /** The statements that the call can see, in their order. @param {Node[]} path @param {Node} test */
  candidates(path, test) {
    return path.flatMap((node, depth) => {
      if (node.type !== 'Program' && node.type !== 'BlockStatement') return [];
      const inTest = node.type !== 'Program' && depth > path.indexOf(test);
      const holder = path[depth + 1];
      const visible = node.body.filter((/** @type {Node} */ statement) => statement.end <= holder.start ||
        (statement !== holder && (statement.type === 'FunctionDeclaration' || (!inTest && (isHook(statement.expression) || declaredBy(statement).length > 0)))));
      return visible.flatMap((/** @type {Node} */ statement) => this.piecesOf(statement, inTest));
    });
  }

  /**
   * Returns nothing if the call needs what only a loop or a caller gives it, or if the variation cannot be spelt.
   * @param {boolean} hasContext Whether a test's first parameter is the framework's.
   */
  slice(hasContext) {
    const path = this.pathToCall();
    if (path.length === 0) return undefined;
    const test = path.filter((node) => declaresTest(node) && !/describe|context|suite/.test(chainOf(node).join())).at(-1);
    const context = hasContext && test && !isCall(test.callee) ? test.arguments.find(isFunction).params[0]?.name : undefined;
    const bound = path.flatMap((node) => (isFunction(node) ? node.params : isLoop(node) ? [node.left ?? node.init].filter(Boolean) : []));
    const lost = new Set(bound.flatMap((node) => (node.type === 'VariableDeclaration' ? declaredBy(node) : [...namesIn(node)])).filter((name) => name !== context));
    const needsLost = (/** @type {Piece} */ piece) => !isFunction(piece.node) && [...piece.names].some((name) => lost.has(name));

    const call = this.wanted(path[path.length - 1]);
    /** @type {Piece[]} */
    const candidates = this.candidates(path, test);
    const objects = new Set(candidates.filter(({ node }) => node.type === 'VariableDeclaration' && !isFunction(node.declarations[0].init)).flatMap(({ declares }) => declares).filter((name) => !this.imports.has(name)));
    const needed = new Set(call.names);
    const kept = new Set([call]);
    /** @param {Piece} piece */
    const matters = (piece) => {
      if (piece.declares.some((name) => needed.has(name))) return true;
      if (piece.inTest && needsLost(piece)) return false;
      const isStep = piece.declares.length === 0 && piece.node.type.endsWith('Statement') && !isHook(piece.node.expression);
      const usesObject = (piece.inTest || piece.declares.length === 0) && [...piece.names].some((name) => needed.has(name) && objects.has(name));
      return piece.varied || usesObject || (isStep && !needsLost(piece)) || piece.node.specifiers?.length === 0;
    };
    for (let count = 0; count < kept.size; ) {
      count = kept.size;
      for (const piece of candidates.filter(matters)) {
        kept.add(piece);
        piece.names.forEach((name) => piece.node.type === 'ImportDeclaration' || needed.add(name));
      }
    }
    const isVaried = this.steps.some((step) => step.args.some((argument) => argument.varied));
    if ([...kept].some((piece) => piece.inTest && needsLost(piece)) || isVaried !== [...kept].some((piece) => piece.varied)) return undefined;
    return { call, pieces: candidates.filter((piece) => kept.has(piece)), needed, context: needed.has(context) ? context : '' };
  }
}

module.exports = { Slicer };
