// Says what expressions stand for, as far as a file's own text can.
/** @typedef {import('@babel/types').Node} Node */

const TRANSPARENT = /^(TS(As|Satisfies|NonNull)Expression|TSTypeAssertion|AwaitExpression|ParenthesizedExpression)$/;

/**
 * The value of a string that is spelled out, whole or in pieces.
 * @param {any} node
 * @returns {string | undefined}
 */
function stringOf(node) {
  let text = '';
  for (; node?.type === 'BinaryExpression' && node.operator === '+'; node = node.left) {
    const right = stringOf(node.right);
    if (right === undefined) return undefined;
    text = right + text;
  }
  if (node?.type === 'StringLiteral') return node.value + text;
  return node?.type === 'TemplateLiteral' && node.expressions.length === 0 ? node.quasis[0].value.cooked + text : undefined;
}

/**
 * The name of a property, member or method.
 * @param {any} node
 * @returns {string | undefined}
 */
function keyOf(node) {
  const key = node.key ?? node.property ?? node.id;
  if (key?.type === 'NumericLiteral') return String(key.value);
  if (key?.type === 'PrivateName') return `#${key.id.name}`;
  return key?.type === 'Identifier' && !node.computed ? key.name : stringOf(key);
}

/**
 * The module that a node imports, if it is an import in any form.
 * @param {any} node
 */
function importedBy(node) {
  if (node.type === 'TSExternalModuleReference') return stringOf(node.expression);
  if (node.type !== 'CallExpression') return stringOf(node.source);
  const { callee } = node;
  const imports = callee.type === 'Import' || callee.name === 'require' || /^(getBuiltinModule|mock|requireActual|importActual)$/.test(keyOf(callee) ?? '');
  return imports ? stringOf(node.arguments[0]) : undefined;
}

/** @param {string} specifier */
const moduleName = (specifier) => `<${specifier.replace(/^node:(?!test)/, '')}>`.replace('<process>', 'process');

/**
 * Spells an expression as a path, through the file's own short names: `env.CI` may be "process.env.CI",
 * and `is.equal` "<assert>.equal". What is computed is "?".
 * @param {any} node
 * @param {Map<string, string>} aliases
 * @returns {string}
 */
function pathOf(node, aliases, depth = 0) {
  if (!node || depth > 20) return '?';
  const module = importedBy(node);
  if (module !== undefined) return moduleName(module);
  if (TRANSPARENT.test(node.type)) return pathOf(node.expression ?? node.argument, aliases, depth + 1);
  if (node.type === 'Identifier') return aliases.get(node.name) ?? node.name;
  if (node.type === 'MetaProperty') return `${node.meta.name}.${node.property.name}`;
  if (/^(New|Call)Expression$/.test(node.type) && node.callee.name === 'Error') return 'Error()';
  if (!/MemberExpression$/.test(node.type)) return '?';
  return `${pathOf(node.object, aliases, depth + 1)}.${keyOf(node) ?? '?'}`.replace(/^(global|globalThis)\.(?=process\b|[A-Z]\w+\.)/, '');
}

module.exports = { importedBy, keyOf, moduleName, pathOf, stringOf };
