// Gives a fix's parent the new declarations that the fix's tests name, with what those need.
const { posix } = require('node:path');
const { parse, walk, splice, serve } = require('../parser/parse.cjs');
const { additions, exportsOf } = require('./members.cjs');
const { importedBy, keyOf, stringOf } = require('./names.cjs');

/** @typedef {import('./members.cjs').Addition & {file: string}} Addition */
/** @typedef {Record<string, string>} Files */

/** @param {string} path */
const stemOf = (path) => path.replace(/\.[cm]?[jt]sx?$|\.(vue|svelte)$/, '').replace(/\/index$/, '');

/**
 * A specifier that is not relative may be an alias, such as "@/lib/a", for the end of the path.
 * @param {string} importer
 * @param {string} specifier
 * @param {string} file
 */
function leadsTo(importer, specifier, file) {
  if (specifier.startsWith('.')) return stemOf(posix.join(posix.dirname(importer), specifier)) === stemOf(file);
  const end = stemOf(specifier).replace(/^(@[^/]+\/)?[^/]+\//, '');
  return /[/#~]/.test(specifier) && `/${stemOf(file)}`.endsWith(`/${end.replace(/^#/, '')}`);
}

/** @param {any} root */
function usesOf(root) {
  /** @type {{names: Set<string>, specifiers: string[]}} */
  const uses = { names: new Set(), specifiers: [] };
  if (!root?.type) return uses;
  walk(root, (/** @type {any} */ node) => {
    const specifier = importedBy(node);
    if (specifier !== undefined) uses.specifiers.push(specifier);
    if (/Identifier$/.test(node.type)) uses.names.add(node.name);
    if (node.callee) uses.names.add(`${node.callee.name ?? keyOf(node.callee)}()`);
    if (node.type === 'PrivateName') uses.names.add(`#${node.id.name}`);
    if (/MemberExpression$/.test(node.type)) uses.names.add(stringOf(node.property) ?? '');
  });
  return uses;
}

/** @param {{fixed: Files, parent: Files, tests: Files}} request */
function declare({ fixed, parent, tests }) {
  const newFiles = Object.keys(fixed).filter((file) => !(file in parent));
  /** @type {Addition[]} */
  const candidates = Object.keys(parent).flatMap((file) => additions(file, parent[file], fixed[file]).map((addition) => ({ ...addition, file })));
  for (const candidate of candidates.filter(({ node }) => node.type === 'ExportAllDeclaration')) {
    const target = newFiles.find((file) => leadsTo(candidate.file, candidate.node.source.value, file));
    candidate.names = target ? exportsOf(target, fixed[target]) : [];
  }
  /** @type {Files} */
  const files = {};
  /** @type {Set<Addition>} */
  const given = new Set();
  /** @type {string[]} */
  const imported = [];

  /**
   * @param {string} file
   * @param {any} node
   * @param {Addition} [user]
   */
  function supply(file, node, user) {
    const { names, specifiers } = usesOf(node);
    if (user?.local) names.add(user.local);
    for (const specifier of specifiers) {
      if (specifier.startsWith('.') && !(file in tests)) imported.push(posix.join(posix.dirname(file), specifier));
      for (const target of newFiles.filter((each) => !(each in files) && leadsTo(file, specifier, each))) {
        files[target] = fixed[target];
        supply(target, parse(target, fixed[target]));
      }
    }
    for (const candidate of candidates) {
      const isInScope = user?.file === candidate.file && candidate.scope.start <= user.scope.start && user.scope.end <= candidate.scope.end;
      if (given.has(candidate) || !(candidate.isPublic || isInScope) || !candidate.names.some((name) => names.has(name))) continue;
      given.add(candidate);
      supply(candidate.file, candidate.node, candidate);
    }
  }
  for (const [file, source] of Object.entries(tests)) supply(file, parse(file, source));

  for (const file of Object.keys(parent)) {
    const edits = candidates.filter((each) => each.file === file && given.has(each)).map(({ at, text }) => ({ start: at, end: at, text: `\n${text}\n` }));
    const distinct = edits.filter((edit, index) => edits.findIndex(({ start, text }) => start === edit.start && text === edit.text) === index);
    // Old code need not fit the new types, nor use the new names.
    const head = /\.[cm]?tsx?$/.test(file) && !parent[file].startsWith('#!') ? '// @ts-nocheck\n' : '';
    if (distinct.length > 0) files[file] = head + splice(parent[file], distinct);
  }
  return { files, imported };
}

serve(declare);
