// What the scripts that rewrite source share.
const { splice, walk } = require('../parser/parse.cjs');

/** @typedef {any} Node Babel's, read too loosely here for its own types. */

/** Text to put around nodes. Outer nodes must be wrapped before inner ones. */
class Rewrite {
  /** @type {import('../parser/parse.cjs').Edit[]} */
  openers = [];
  /** @type {import('../parser/parse.cjs').Edit[]} */
  closers = [];

  /** @param {Node} node @param {string} before @param {string} [after] */
  wrap(node, before, after = '') {
    this.openers.push({ start: node.start, end: node.start, text: before });
    this.closers.push({ start: node.end, end: node.end, text: after });
  }

  /** @param {Node} node @param {string} text */
  replace(node, text) {
    this.openers.push({ start: node.start, end: node.end, text });
  }

  /** @param {string} source */
  apply(source) {
    return splice(source, [...[...this.closers].reverse(), ...this.openers]);
  }
}

/** @param {Node} root @param {(node: Node, parent: Node, key: string) => boolean | void} visit */
const visitAll = (root, visit) => walk(root, visit);

/** @param {Node} node */
const isFunction = (node) => /^(FunctionDeclaration|(Arrow)?FunctionExpression|(Object|Class|ClassPrivate)Method)$/.test(node?.type);

/** @param {Node} node */
const isCall = (node) => node?.type === 'CallExpression' || node?.type === 'NewExpression';

/** @param {Node} node @returns {string | undefined} The module that `require('name')` names. */
const required = (node) => (node?.type === 'CallExpression' && node.callee.name === 'require' ? node.arguments[0]?.value : undefined);

/**
 * The names along a chain: `await expect(a).not.toBe(b)` gives expect, not and toBe. The first is empty if it is no name.
 * @param {Node} node
 */
function chainOf(node) {
  const names = [];
  for (let inner = node; inner; inner = node.callee ?? node.object ?? node.tag ?? node.expression ?? node.argument) {
    node = inner;
    if (node.property && !node.computed) names.unshift(node.property.name);
    if (isFunction(node) || required(node)) break;
  }
  return [node.name ?? '', ...names];
}

/** The variables that code uses or declares. @param {Node} root @param {Set<Node>} [skipped] */
function namesIn(root, skipped) {
  /** @type {Set<string>} */
  const names = new Set();
  visitAll(root, (node, parent, key) => {
    if (skipped?.has(node)) return false;
    const isMember = (key === 'property' || key === 'key') && !parent.computed;
    if (/^(JSX)?Identifier$/.test(node.type) && !isMember && key !== 'imported') names.add(node.name);
    return true;
  });
  return names;
}

/** The variables that a statement declares. @param {Node} statement @returns {string[]} */
function declaredBy(statement) {
  const node = statement.declaration ?? statement;
  if (node.type === 'ImportDeclaration') return node.specifiers.map((/** @type {Node} */ specifier) => specifier.local.name);
  if (node.type === 'VariableDeclaration') return node.declarations.flatMap((/** @type {Node} */ one) => [...namesIn(one.id)]);
  return node.id?.name ? [node.id.name] : [];
}

/** The module that each imported or required name comes from. @param {Node} file */
function importsOf(file) {
  /** @type {Map<string, string>} */
  const modules = new Map();
  visitAll(file, (node) => {
    if (node.type === 'ImportDeclaration') declaredBy(node).forEach((name) => modules.set(name, node.source.value));
    const module = node.type === 'VariableDeclarator' && required(node.init?.object ?? node.init);
    if (module) namesIn(node.id).forEach((name) => modules.set(name, module));
  });
  return modules;
}

/** @param {string} name */
const isTypeScript = (name) => /\.[cm]?tsx?$/.test(name);

/** @param {string} name @param {Node} file */
const usesImports = (name, file) => /\.m[jt]s$/.test(name) || file.program.sourceType === 'module';

module.exports = { Rewrite, visitAll, isFunction, isCall, required, chainOf, namesIn, declaredBy, importsOf, isTypeScript, usesImports };
