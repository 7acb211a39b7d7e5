// Finds what a new version of a file declares and the old one does not: at the top, in a function,
// or as a member of a class, an enum, an interface or an object.
const { parse, walk } = require('../parser/parse.cjs');
const { keyOf, pathOf } = require('./names.cjs');

/**
 * @typedef {object} Member
 * @property {string} id Tells it from the others in its scope.
 * @property {string[]} names Are those by which code asks for it. "name()" asks only by a call.
 * @property {boolean} isPublic Says that another file can.
 * @property {string} text
 * @property {any} node
 * @property {string} [local] Is the name in its scope that an export stands for.
 */
/** @typedef {Member & {scope: any, at: number}} Addition at is its offset in the old file. */

const FUNCTIONS = /Function|Method$|^ClassExpression$/;
const CALLED_BY_LANGUAGE = /^(toString|toJSON|valueOf)$/;
const spell = (/** @type {any} */ node) => pathOf(node, new Map());

/**
 * The names that a declaration binds.
 * @param {any} node
 * @returns {string[]}
 */
function bound(node) {
  if (!node) return [];
  if (node.type === 'Identifier') return [node.name];
  const inner = node.declarations ?? node.properties ?? node.elements ?? [node.id ?? node.value ?? node.argument ?? node.left];
  return inner.flatMap(bound);
}

/**
 * @param {any} node A statement.
 * @param {(node: any) => string} textOf
 * @returns {Member[]}
 */
function declaredBy(node, textOf) {
  const from = node.source ? ` from ${textOf(node.source)}` : '';
  const type = node.importKind === 'type' || node.exportKind === 'type' ? 'type ' : '';
  /** @type {(name: string, text: string, part?: any) => Member} */
  const local = (name, text, part = node) => ({ id: name, names: [name], isPublic: false, text, node: part });
  /** @type {(name: string, text: string, inner?: string) => Member} */
  const exported = (name, text, inner) => ({ id: `export ${name}`, names: [name], isPublic: true, text, node: node.source ?? {}, local: inner });
  switch (node.type) {
    case 'ImportDeclaration':
      return node.specifiers.map((/** @type {any} */ each) => {
        const spelled = each.type === 'ImportSpecifier' ? `{ ${textOf(each)} }` : textOf(each);
        return local(each.local.name, `import ${type}${spelled}${from};`, { type: 'ImportDeclaration', source: node.source, specifiers: [each] });
      });
    case 'ExportAllDeclaration':
      return [{ id: `export * ${node.source.value}`, names: [], isPublic: true, text: textOf(node), node }];
    case 'ExportNamedDeclaration':
      if (node.declaration) {
        const isType = /^TS(Interface|TypeAlias)/.test(node.declaration.type) ? 'type ' : '';
        return [...declaredBy(node.declaration, textOf), ...bound(node.declaration).map((name) => exported(name, `export ${isType}{ ${name} };`, name))];
      }
      return node.specifiers.map((/** @type {any} */ each) => {
        const spelled = each.type === 'ExportSpecifier' ? `{ ${textOf(each)} }` : textOf(each);
        return { ...exported(each.exported.name, `export ${type}${spelled}${from};`, each.local?.name), node: { type: node.type, source: node.source } };
      });
    case 'ExportDefaultDeclaration':
      return /Declaration$/.test(node.declaration.type) ? declaredBy(node.declaration, textOf) : [];
    case 'VariableDeclaration':
      // One name out of a new part of a pattern is declared alone, as its neighbours may be there already.
      return node.declarations.flatMap((/** @type {any} */ each) => (each.id.properties && each.init
        ? each.id.properties.flatMap((/** @type {any} */ part) => bound(part).map((name) =>
          local(name, `${node.kind} { ${textOf(part)} } = ${textOf(each.init)};`, { type: 'Part', part, init: each.init })))
        : bound(each).map((name) => local(name, `${node.kind} ${textOf(each)};`, each))));
    case 'ExpressionStatement': {
      const path = node.expression.type === 'AssignmentExpression' ? spell(node.expression.left).replace(/^module\./, '') : '';
      const name = path.slice(path.lastIndexOf('.') + 1);
      const isDeclaration = path.startsWith('exports.') || FUNCTIONS.test(node.expression.right?.type) || node.expression.right?.name === name;
      return path.includes('.') && isDeclaration ? [{ id: path, names: [name], isPublic: true, text: `;${textOf(node)};`, node }] : [];
    }
    default:
      return /Declaration$/.test(node.type) && node.id ? [local(node.id.name, textOf(node))] : [];
  }
}

/**
 * To override a method, or to add one that the language calls, changes what old code does.
 * @param {any} member
 */
function overrides(member) {
  let callsInherited = false;
  walk(member, (/** @type {any} */ node) => {
    callsInherited ||= node.object?.type === 'Super' && keyOf(node) === keyOf(member);
  });
  return callsInherited || member.override || member.kind === 'constructor' || CALLED_BY_LANGUAGE.test(keyOf(member) ?? '');
}

/**
 * What a class inherits may lie in another file or package. So a subclass's new member looks as it runs, and
 * leaves an inherited one in force.
 * @param {any} member
 * @param {(node: any) => string} textOf
 */
function yieldingToInherited(member, textOf) {
  const key = JSON.stringify(keyOf(member));
  const text = textOf(member);
  if (/Private/.test(member.type) || !(member.body ?? member.value)) return text;
  if (member.value) return `${text.slice(0, (member.value.extra?.parenStart ?? member.value.start) - member.start)}${key} in this ? this[${key}] : (${textOf(member.value)})`;
  const inherited = `super[${key}]`;
  const call = `return ${member.generator ? 'yield* ' : ''}${inherited}(...arguments)`;
  const use = member.kind === 'get' ? `return ${inherited}` : member.kind === 'set' ? `${inherited} = arguments[0]; return` : call;
  const at = member.body.start - member.start + 1;
  return `${text.slice(0, at)} if (${inherited} !== undefined) { ${use}; }${text.slice(at)}`;
}

/**
 * A field's first value is state that old code may read, so only another new declaration can ask for it.
 * @param {any} member
 */
const isState = (member) => !member.static && Boolean(member.value) && !FUNCTIONS.test(member.value.type);

/**
 * The names of a file's parameters and inner variables that are not plainly functions or classes.
 * @param {any} file
 */
function innerValues(file) {
  const outer = new Set(file.program.body.map((/** @type {any} */ node) => node.declaration ?? node));
  /** @type {Set<string>} */
  const names = new Set();
  walk(file, (/** @type {any} */ node, parent) => {
    const isValue = node.type === 'VariableDeclarator' && !outer.has(parent) && !FUNCTIONS.test(node.init?.type);
    for (const name of (isValue ? [node] : node.params ?? []).flatMap(bound)) names.add(name);
  });
  return names;
}

/**
 * A new entry in a table is an edit to data, and may be the fix itself. A new function in one is a declaration.
 * @param {any} scope
 * @param {any} owner The node that holds it.
 * @param {string} label
 * @param {(node: any) => string} textOf
 * @param {Set<string>} values The file's innerValues.
 * @returns {Member[] | undefined}
 */
function membersOf(scope, owner, label, textOf, values) {
  /** @type {(nodes: any[], end: string, isDeclaration?: (node: any) => boolean) => Member[]} */
  const keyed = (nodes, end, isDeclaration = () => true) => nodes.filter((node) => keyOf(node) !== undefined).map((node) => ({
    id: `${node.static ? 'static ' : ''}${/^[gs]et$/.test(node.kind) ? node.kind : ''} ${keyOf(node)}`,
    names: isDeclaration(node) ? [keyOf(node) ?? ''] : [], isPublic: true, text: textOf(node).replace(/[,;]$/, '') + end, node,
  }));
  switch (scope.type) {
    case 'Program': case 'BlockStatement': case 'TSModuleBlock':
      return scope.body.flatMap((/** @type {any} */ node) => declaredBy(node, textOf));
    case 'ClassBody':
      return keyed(scope.body, ';', (node) => !overrides(node)).map((member) => ({
        ...member, isPublic: !isState(member.node), text: owner.superClass ? `${yieldingToInherited(member.node, textOf)};` : member.text,
      }));
    case 'TSInterfaceBody': case 'TSTypeLiteral':
      return keyed(scope.body ?? scope.members, ';');
    case 'TSEnumDeclaration':
      return keyed(scope.members, ',');
    case 'ObjectExpression': {
      const isExports = /\bexports$/.test(label);
      const members = keyed(scope.properties, ',', (node) => isExports || node.shorthand || FUNCTIONS.test((node.value ?? node).type));
      // In `return { id, email }`, only a call of email shows that it is no data.
      const mayBeData = (/** @type {any} */ node) => !isExports && node.shorthand && values.has(node.key.name);
      return members.map((member) => (mayBeData(member.node) ? { ...member, names: [`${member.node.key.name}()`] } : member));
    }
    default:
      return undefined;
  }
}

/**
 * Gives each scope a label that its edits leave alone: the names of what it lies in, and its place among its namesakes.
 * @param {string} name
 * @param {string} source
 */
function scopesOf(name, source) {
  /** @type {Map<string, {node: any, members: Member[]}>} */
  const scopes = new Map();
  /** @type {Map<any, string>} */
  const labels = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  const file = parse(name, source);
  if (!file) return scopes;
  const values = innerValues(file);
  walk(file, (/** @type {any} */ node, /** @type {any} */ parent) => {
    const own = node.type === 'AssignmentExpression' ? spell(node.left) : /MemberExpression$/.test(node.type) ? undefined : keyOf(node);
    const label = `${labels.get(parent) ?? ''}${own ? `/${own}` : ''}`;
    labels.set(node, label);
    if (node.type === 'BlockStatement' && !FUNCTIONS.test(parent.type)) return;
    const members = membersOf(node, parent, label, (part) => source.slice(part.start, part.end), values);
    if (!members) return;
    const key = `${node.type} ${label}`;
    const namesakes = counts.get(key) ?? 0;
    counts.set(key, namesakes + 1);
    scopes.set(`${namesakes} ${key}`, { node, members });
  });
  return scopes;
}

/**
 * Statements go last, or before the one that ends a function. A member of an object goes first, where it needs no comma before it.
 * @param {any} scope
 * @param {string} source
 */
function placeIn(scope, source) {
  const last = Array.isArray(scope.body) ? scope.body.at(-1) : undefined;
  if (scope.type === 'Program') return last?.expression?.left && spell(last.expression.left) === 'module.exports' && last.expression.right.type === 'ObjectExpression' ? last.start : source.length;
  if (scope.type === 'TSEnumDeclaration') return scope.members.at(-1)?.end ?? scope.end - 1;
  if (/Block/.test(scope.type)) return last?.type === 'ReturnStatement' ? last.start : scope.end - 1;
  return scope.start + 1;
}

/**
 * @param {string} name
 * @param {string} before
 * @param {string} after
 * @returns {Addition[]}
 */
function additions(name, before, after) {
  const old = scopesOf(name, before);
  return [...scopesOf(name, after)].flatMap(([key, { node, members }]) => {
    const counterpart = old.get(key);
    if (!counterpart) return [];
    const known = new Set(counterpart.members.map(({ id }) => id));
    const at = placeIn(counterpart.node, before);
    const isAfterMember = node.type === 'TSEnumDeclaration' && counterpart.members.length > 0;
    return members.filter(({ id }) => !known.has(id)).map((member) => ({ ...member, scope: node, at, text: isAfterMember ? `, ${member.text.slice(0, -1)}` : member.text }));
  });
}

/**
 * @param {string} name
 * @param {string} source
 */
function exportsOf(name, source) {
  const members = (parse(name, source)?.program.body ?? []).flatMap((node) => declaredBy(node, () => ''));
  return members.filter(({ isPublic }) => isPublic).flatMap(({ names }) => names);
}

module.exports = { additions, exportsOf };
