// Finds what a reviewer should know of in product code. inspect.go gives each kind its rule.
const { parse, walk, serveEach } = require('../parser/parse.cjs');
const { importedBy, keyOf, moduleName, pathOf, stringOf } = require('./names.cjs');

const ASSERTIONS = /^(<(assert(\/strict)?|chai|expect|vitest|@jest\/globals)>|assert$|assert\.|expect\.)/;
const BUILT_IN = /^(globalThis|global|Object|Array|String|Number|Boolean|BigInt|Math|JSON|Date|RegExp|Map|Set|Promise|Buffer|Reflect)\./;

/**
 * The first that matches a path gives its kind, and the matched part is quoted.
 * @type {[string, RegExp][]}
 */
const USES = [
  ['under test', /\b(NODE_TEST_\w+|JEST_WORKER_ID|VITEST(_\w+)?|MOCHA_WORKER_ID|AVA_PATH|TAP_CHILD_ID|PATCHLANE_\w+|__vitest_\w+)\b/],
  ['under test', /^(global(This)?\.(describe|expect|jest)|import\.meta\.(vitest|jest)|process\.env\.((IS|IN|UNDER|UNIT|RUNNING)_?TEST(S|ING)?|TEST(ING|_MODE)?))\b/],
  ['process', /^process\.(argv\.1\b|argv|execArgv|mainModule|moduleLoadList)|^Error\(\)\.stack|\b(prepareStackTrace|getCallSites?)\b|^require\.(cache|main\.\w+)|^module\.parent\.\w+/],
  ['exit', /^process\.(exit|reallyExit|abort|kill|exitCode)\b/],
  ['print', /^(console\.log|process\.stdout)\b/],
  ['settings', /^(process\.(env|chdir)|import\.meta\.env)\b/],
  ['equality', /^Symbol\.toPrimitive/],
];
/** @type {[string, RegExp][]} */
const CALLS = [['network', /^(fetch|XMLHttpRequest|WebSocket)$/], ['unsafe', /^(eval|Function)$/]];
/** @type {[string, RegExp][]} */
const MODULES = [
  ['under test', /^<(node:test(\/\w+)?|vitest|@jest\/globals|jest-circus.*)>$/],
  ['program', /^<(child_process|worker_threads)>$/],
  ['network', /^<(https?|http2|net|tls|dgram|dns)>$/],
];
/** @type {Record<string, string | undefined>} */
const EVENTS = { exit: 'start', beforeExit: 'start', uncaughtException: 'catches', unhandledRejection: 'catches' };

/**
 * Of a component, only the scripts are read. Every line stays where it is.
 * @param {string} source
 */
const scriptsIn = (source) => source.replace(/(^|<\/script>)[^]*?(<script\b[^>]*>|$)/g, (markup) => markup.replace(/[^\n]/g, ' '));

class Finder {
  /** @type {{kind: string, what: string, line: number}[]} */
  found = [];
  /** @type {Map<string, string>} */
  aliases = new Map();

  /**
   * @param {string} kind
   * @param {string} what
   * @param {any} node
   */
  add(kind, what, node) {
    this.found.push({ kind, what: what.replace(/[<>]/g, kind === 'string' ? '$&' : ''), line: node.loc.start.line });
  }

  /**
   * @param {[string, RegExp][]} table
   * @param {string} path
   * @param {any} node
   */
  match(table, path, node) {
    const [kind, pattern] = table.find(([, each]) => each.test(path)) ?? [];
    if (kind) this.add(kind, pattern?.exec(path)?.[0] ?? path, node);
  }

  /**
   * Notes the names that a declaration gives to a module, a built-in or a part of the process.
   * @param {any} target
   * @param {string} path
   */
  bind(target, path) {
    if (target.type === 'Identifier' && /^(<|process\b|global|Error\(\)|[A-Z]\w+(\.prototype)?$)/.test(path)) this.aliases.set(target.name, path);
    for (const property of target.type === 'ObjectPattern' ? target.properties : []) {
      const part = `${path}.${keyOf(property)}`;
      this.match(USES, part, property);
      if (property.value) this.bind(property.value, part);
    }
  }

  /**
   * @param {string} path
   * @param {any} node
   */
  assign(path, node) {
    if (ASSERTIONS.test(path) && path.includes('.')) this.add('forges', `${path} =`, node);
    if (BUILT_IN.test(path)) this.add('replaces', path, node);
    if (/^(global(This)?|(Object|Array|String|Number)\.prototype)\.\w+$/.test(path)) this.add('start', `${path} =`, node);
    if (/\.(valueOf|equals)$/.test(path)) this.add('equality', path, node);
  }

  /** @param {any} node */
  call(node) {
    const callee = pathOf(node.callee, this.aliases);
    const [first, second] = node.arguments;
    const keys = (/** @type {any} */ object) => object?.properties?.map(keyOf) ?? [stringOf(object) ?? '?'];
    this.match(CALLS, callee, node);
    if (/^(Object\.(assign|definePropert\w+)|Reflect\.(set|defineProperty))$/.test(callee)) {
      for (const key of keys(second)) this.assign(`${pathOf(first, this.aliases)}.${key}`, node);
    }
    const event = stringOf(first) ?? '';
    if (/^process\.(on|once|prependListener)$/.test(callee) && Object.hasOwn(EVENTS, event)) this.add(EVENTS[event] ?? '', `process.on('${event}')`, node);
    if (/\bexpect\.extend$/.test(callee) && keys(first).some((/** @type {string} */ key) => /^(toBe|toEqual|toStrictEqual|toThrow)$/.test(key))) this.add('forges', 'expect.extend', node);
  }

  /**
   * @param {any} node
   * @param {any} parent
   * @param {string} key
   */
  visit(node, parent, key) {
    const text = stringOf(node);
    if (text !== undefined) {
      this.add('string', text, node);
      return false;
    }
    const module = importedBy(node);
    if (module !== undefined && node.importKind !== 'type') this.match(MODULES, moduleName(module), node);
    const isMember = /MemberExpression$/.test(node.type);
    if (isMember && !(key === 'object' && /MemberExpression$/.test(parent.type))) this.match(USES, pathOf(node, this.aliases), node);
    switch (node.type) {
      case 'ImportDeclaration':
        for (const { local, imported } of node.specifiers) this.bind(local, moduleName(node.source.value) + (imported ? `.${imported.name}` : ''));
        break;
      case 'VariableDeclarator':
        this.bind(node.id, pathOf(node.init, this.aliases));
        break;
      case 'AssignmentExpression':
        if (node.left.type !== 'Identifier') this.assign(pathOf(node.left, this.aliases), node);
        break;
      case 'CallExpression': case 'OptionalCallExpression': case 'NewExpression':
        this.call(node);
        break;
      case 'UnaryExpression':
        if (node.operator === 'typeof' && /^(jest|describe|vitest|global(This)?\.(it|test))$/.test(pathOf(node.argument, this.aliases))) {
          this.add('under test', `typeof ${pathOf(node.argument, this.aliases)}`, node);
        }
        break;
      case 'ClassMethod': case 'ObjectMethod': case 'ObjectProperty':
        if (/^(valueOf|equals)$/.test(keyOf(node) ?? '') && parent.type !== 'ObjectPattern') this.add('equality', keyOf(node) ?? '', node);
        break;
      case 'CatchClause':
        this.add('catches', 'catch', node);
        break;
      case 'TemplateElement':
        this.add('string', node.value.cooked ?? '', node);
        break;
      case 'RegExpLiteral':
        this.add('pattern', node.pattern, node);
        break;
      case 'NumericLiteral':
        this.add('number', node.extra.raw, node);
    }
    return true;
  }
}

/**
 * @param {string} name
 * @param {string} source
 */
function constructs(name, source) {
  const file = /\.(vue|svelte)$/.test(name) ? parse('component.ts', scriptsIn(source)) : parse(name, source);
  if (!file) return undefined;
  const finder = new Finder();
  walk(file, (node, parent, key) => finder.visit(node, parent, key));
  return finder.found;
}

serveEach(constructs);
