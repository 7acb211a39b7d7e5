// Marks the branches of changed functions, so that a call can say which of them it ran.
const { Rewrite, visitAll, isFunction } = require('./syntax.cjs');

/** @typedef {import('./syntax.cjs').Node} Node */
/** @typedef {{Path: string, Lines: number[], Changed: boolean}} Block */

// A declaration is hoisted, so it can stand last and move no line. Setup files load product code before there is a probe.
const MARKER = '\nfunction __plRan(block) { if (globalThis.__patchlane) globalThis.__patchlane.ran(block); }\n';

const BRANCHES = /^(If|For|ForIn|ForOf|While|DoWhile|Switch|Try|Labeled|Block)Statement$/;

/** @param {Node} node @param {Node} parent @param {string} key */
function isBareBranch(node, parent, key) {
  const isBranch = parent.type === 'IfStatement' ? key !== 'test' : key === 'body' && /^(For|While|DoWhile)/.test(parent.type);
  return isBranch && node.type !== 'BlockStatement';
}

/** @param {Node} parent @param {string} key */
const isOperand = (parent, key) => (parent.type === 'ConditionalExpression' && key !== 'test') || (parent.type === 'LogicalExpression' && key === 'right');

/**
 * @param {string} name
 * @param {string} source
 * @param {Node} file
 * @param {import('./changed.cjs').Unit[]} units
 * @param {Block[]} blocks Grows by the file's.
 */
function mark(name, source, file, units, blocks) {
  const rewrite = new Rewrite();
  const changed = new Map(units.filter((unit) => !unit.isData).map((unit) => [unit.node, unit.changed]));
  /** @type {Map<Node, {marking: boolean, block?: Block}>} */
  const places = new Map();
  /** The block of the statement before, by the node that lists them. @type {Map<Node, Block | undefined>} */
  const runs = new Map();
  const ran = () => `__plRan(${blocks.push({ Path: name, Lines: [], Changed: true }) - 1})`;

  visitAll(file.program, (node, parent, key) => {
    if (/^(typeAnnotation|returnType|typeParameters|directives|decorators)$/.test(key) || /^TS\w+Declaration$/.test(node.type) && node.type !== 'TSModuleDeclaration') return false;
    let { marking, block } = places.get(parent) ?? { marking: false };
    if (marking && (parent.type === 'BlockStatement' || (parent.type === 'SwitchCase' && key === 'consequent'))) {
      // TypeScript wants nothing before a call of super.
      const isSuper = node.expression?.callee?.type === 'Super';
      if (!runs.get(parent)) {
        if (isSuper) rewrite.wrap(node, '', `;${ran()};`);
        else rewrite.wrap(node, `${ran()};`);
        runs.set(parent, blocks.at(-1));
      }
      block = runs.get(parent);
      if (BRANCHES.test(node.type)) runs.delete(parent);
    } else if (marking && isBareBranch(node, parent, key)) {
      rewrite.wrap(node, `{${ran()};`, '}');
      block = blocks.at(-1);
    } else if (marking && isFunction(parent) && key === 'body' && node.type !== 'BlockStatement') {
      rewrite.wrap(node, `(${ran()}, `, ')');
      block = blocks.at(-1);
    } else if (marking && isOperand(parent, key)) {
      rewrite.wrap(node, `(${ran()}, `, ')');
    }
    const { line } = node.loc.start;
    if (marking && block && node.type !== 'BlockStatement' && !block.Lines.includes(line)) block.Lines.push(line);
    places.set(node, { marking: changed.get(node) ?? marking, block });
    return true;
  });
  return rewrite.apply(source) + MARKER;
}

/** The numbers, strings and patterns that a file spells out. @param {string} name @param {Node} file */
function literalsOf(name, file) {
  /** @type {{Value: {kind: string, text: string}, Path: string, Line: number}[]} */
  const literals = [];
  visitAll(file, (node) => {
    if (/^(ImportDeclaration|Directive)$/.test(node.type) || node.callee?.name === 'require' || node.left?.operator === 'typeof') return false;
    const isNumber = node.type === 'NumericLiteral' && Number.isFinite(node.value);
    const text = isNumber || node.type === 'StringLiteral' ? String(node.value) : node.type === 'RegExpLiteral' ? node.pattern : node.value?.cooked;
    if (text) literals.push({ Value: { kind: isNumber ? 'float' : 'string', text }, Path: name, Line: node.loc.start.line });
    return true;
  });
  return literals;
}

/** The fields that a file's classes declare or set. @param {Node} file */
function fieldsOf(file) {
  /** @type {string[]} */
  const fields = [];
  visitAll(file, (node) => {
    const name = node.type === 'ClassProperty' ? node.key.name : node.left?.object?.type === 'ThisExpression' && node.left.property.name;
    if (name) fields.push(name);
  });
  return fields;
}

module.exports = { mark, literalsOf, fieldsOf };
