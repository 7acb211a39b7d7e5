// Finds the functions that a patch changes, itself or through the data that they use.
const path = require('node:path');
const { visitAll, isFunction, namesIn, importsOf } = require('./syntax.cjs');

/** @typedef {import('./syntax.cjs').Node} Node */
/**
 * A named function with the nameless ones inside it, a nameless one outside any such, or data.
 * @typedef {{node: Node, names: string[], isData: boolean, within?: Unit, uses: Set<string>, changed: boolean}} Unit
 */

/** @param {Node} node @param {Node} parent @returns {string | undefined} */
function nameOf(node, parent) {
  const holder = node.id ?? node.key ?? parent.id ?? parent.key ?? (parent.type === 'AssignmentExpression' ? parent.left : undefined);
  return holder?.name ?? holder?.property?.name ?? holder?.id?.name ?? holder?.value;
}

/** @param {Node} node @returns {string[] | undefined} */
function dataNames(node) {
  const value = node.init ?? node.right ?? node.value;
  if (isFunction(value) || value?.type === 'ClassExpression') return undefined;
  if (node.type === 'VariableDeclarator' || node.type === 'TSEnumDeclaration') return [...namesIn(node.id)];
  if (/^Class(Private)?Property$/.test(node.type)) return [node.key.name ?? node.key.id?.name];
  if (node.type === 'AssignmentExpression') return [node.left.name ?? node.left.property?.name];
  return undefined;
}

/** @param {Node} file @param {number[]} touched */
function unitsOf(file, touched) {
  /** @type {Unit[]} */
  const units = [];
  /** @type {Map<Node, Unit | undefined>} */
  const owners = new Map();
  visitAll(file, (node, parent) => {
    let owner = owners.get(parent);
    const inNamed = owner && !owner.isData && owner.names.length > 0;
    const name = isFunction(node) ? nameOf(node, parent) : undefined;
    const data = inNamed ? undefined : dataNames(node);
    if (data || (isFunction(node) && (name || !inNamed))) {
      owner = { node, names: data ?? (name ? [name] : []), isData: Boolean(data), within: inNamed ? owner : undefined, uses: new Set(), changed: false };
      units.push(owner);
    }
    owners.set(node, owner);
    if (node.type === 'Identifier') owner?.uses.add(node.name);
  });
  for (const line of touched) {
    const around = units.filter(({ node }) => node.loc.start.line <= line && line <= node.loc.end.line);
    for (const unit of around) {
      const hasInner = around.some(({ node }) => node !== unit.node && node.start >= unit.node.start && node.end <= unit.node.end && node.loc.start.line < line);
      // The variables of a nameless wrapper stand for themselves.
      unit.changed ||= !hasInner;
    }
  }
  return units;
}

/**
 * Marks the units that use changed data, and the data that changed functions compute.
 * @param {Unit[]} units
 * @param {Set<string>} data Grows by the names of data that is found to be changed.
 */
function spread(units, data) {
  const functions = new Set(units.filter((unit) => unit.changed && !unit.isData).flatMap((unit) => unit.names));
  for (let known = -1; known < data.size; ) {
    known = data.size;
    for (const unit of units) {
      unit.changed ||= Boolean(unit.within?.changed) || [...unit.uses].some((name) => data.has(name) || (unit.isData && functions.has(name)));
      if (unit.changed && unit.isData) unit.names.filter((name) => name && name !== 'exports').forEach((name) => data.add(name));
    }
  }
}

/** @param {string} name */
const stemOf = (name) => path.basename(name).replace(/\.\w+$/, '');

/** The names by which a file knows any of these files. @param {Node} file @param {string[]} files */
function namesFor(file, files) {
  return [...importsOf(file)].filter(([, module]) => files.some((name) => stemOf(name) === stemOf(module))).map(([name]) => name);
}

module.exports = { unitsOf, spread, namesFor, stemOf };
