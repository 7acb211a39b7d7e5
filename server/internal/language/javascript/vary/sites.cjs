// Rewrites a test file, so that the probe sees its calls, passes over its assertions and collects its tests.
const { Rewrite, visitAll, isFunction, isCall, required, chainOf, importsOf } = require('./syntax.cjs');

/** @typedef {import('./syntax.cjs').Node} Node */
/**
 * A call in a test file. For a method, receiver and name are the two halves of what is called.
 * @typedef {object} Site
 * @property {string} id
 * @property {string} path
 * @property {number} line
 * @property {'product' | 'helper' | 'foreign'} callee
 * @property {string} name
 * @property {string} [receiver]
 * @property {boolean} chained Whether the receiver is the result of another call.
 * @property {string[]} args Each argument's source, if that is only a name.
 * @property {boolean} callback Whether the last argument is a function that takes an error first.
 */

const FRAMEWORKS = /^(node:test|vitest|mocha|@jest\/globals)$/;
const ASSERTERS = /^((node:)?assert(\/strict)?|chai|should|expect(\.js)?|unexpected|power-assert)$/;
const DECLARERS = /^([xf]?(describe|it|test)|context|suite|specify)$/;
const MODIFIERS = /^(each|for|only|skip|todo|skipIf|runIf)$/;
const HOOKS = /^((before|after)(Each|All)?|setup|teardown|suiteSetup|suiteTeardown)$/;
// Their arguments are no inputs of the product, and other paths or delays would only do damage.
const PLUMBING = /^(node:)?(fs|path|os|child_process|timers|util|events|module|process|url|sinon|nock|fs-extra|rimraf)(\/promises)?$/;
const BUILT_IN = /^(require|eval|jest|vi|console|process|JSON|Object|Array|Math|Promise|Symbol|Reflect|String|Number|Boolean|\w*Error|(set|clear)(Timeout|Interval|Immediate)|done|resolve|reject)$/;
const UNSEEN_METHODS = /^(then|catch|finally|call|apply|bind|listen|address|expect|mock[A-Z]\w+)$/;

// Without a probe, as when a setup file loads a helper, the file behaves as it did.
const PRELUDE = `
function __plCall(site, callee) { return globalThis.__patchlane ? globalThis.__patchlane.call(site, callee) : callee; }
function __plOn(site, receiver) { return globalThis.__patchlane ? globalThis.__patchlane.on(site, receiver) : receiver; }
function __plApi(real, name) { return globalThis.__patchlane ? globalThis.__patchlane.api(real, name) : real; }
function __plFailed(error) { if (!globalThis.__patchlane) throw error; globalThis.__patchlane.failed(error); }
`;

/** @param {Node} node @param {Map<string, string>} imports */
function isAssertion(node, imports) {
  const [root, ...members] = chainOf(node);
  const asserts = /^(assert|expect|should|expectTypeOf)$/.test(root) || ASSERTERS.test(imports.get(root) ?? '');
  return asserts || members.includes('should') || members[0] === 'assert';
}

/** Whether a call declares a test or a suite. @param {Node} node */
function declaresTest(node) {
  const [root, ...members] = chainOf(node);
  const declares = (DECLARERS.test(root) && !HOOKS.test(members[0])) || (members.length === 1 && members[0] === 'test');
  return isCall(node) && declares && node.arguments.some(isFunction);
}

/** @param {Node} node */
const isHook = (node) => isCall(node) && HOOKS.test(chainOf(node).at(-1)) && node.arguments.some(isFunction);

/** Calls in one chain start at the same place, but their callees end at different ones. @param {string} name @param {Node} call */
const siteID = (name, call) => `${name}:${call.callee.loc.end.line}:${call.callee.loc.end.column}`;

/** `f.bind(null, 1)` stands for the call `f(1)`, as in what assert.throws is given. @param {Node} node @param {string} source */
function unbound(node, source) {
  const textOf = (/** @type {Node} */ part) => source.slice(part.start, part.end);
  const [self, ...rest] = node.arguments;
  const callee = node.callee.property?.name === 'bind' && rest.length > 0 && node.callee.object;
  const keepsReceiver = callee && (callee.object ? textOf(callee.object) === textOf(self) : /^(null|undefined)$/.test(textOf(self)));
  return keepsReceiver ? { ...node, callee, arguments: rest } : node;
}

/** @param {Node} file */
function functionsOf(file) {
  const names = new Set();
  visitAll(file, (node) => {
    if (node.type === 'FunctionDeclaration' || (node.type === 'VariableDeclarator' && isFunction(node.init))) names.add(node.id?.name);
  });
  return names;
}

/** Binds each name that is imported from a framework to the probe's stand-in for it. @param {Node} node @param {Rewrite} rewrite */
function standIn(node, rewrite) {
  let bindings = '';
  for (const specifier of node.specifiers) {
    const name = specifier.imported?.name ?? 'default';
    if (specifier.imported && !DECLARERS.test(name) && !HOOKS.test(name)) continue;
    const real = `__pl_${specifier.local.name}`;
    if (specifier.imported) rewrite.replace(specifier, `${name} as ${real}`);
    else rewrite.replace(specifier.local, real);
    bindings += `;var ${specifier.local.name} = __plApi(${real}, '${name}');`;
  }
  rewrite.wrap(node, '', bindings);
}

/**
 * @param {string} name
 * @param {string} source
 * @param {Node} file
 * @param {Site[]} sites Grows by the file's.
 * @param {(module: string) => Site['callee']} whose
 */
function wrapCalls(name, source, file, sites, whose) {
  const rewrite = new Rewrite();
  const imports = importsOf(file);
  const helpers = functionsOf(file);
  const titles = new Set();
  const textOf = (/** @type {Node} */ node) => source.slice(node.start, node.end).replace(/\s*\n\s*/g, '');

  /** @param {Node} node */
  function wrap(node) {
    const { callee } = node;
    const [root, ...members] = chainOf(node);
    const module = imports.get(root);
    const isMethod = node.type === 'CallExpression' && callee.type === 'MemberExpression';
    // A table given to `each` holds expected values too.
    const isDeclarer = DECLARERS.test(root) && (!isMethod || members.some((name) => MODIFIERS.test(name)));
    const isFrameworks = module ? FRAMEWORKS.test(module) || PLUMBING.test(module) : BUILT_IN.test(root) || isDeclarer || members[0] === 'mock';
    if (isFrameworks || isHook(node) || (isMethod && UNSEEN_METHODS.test(callee.property.name))) return;
    if (!/^(Identifier|MemberExpression|CallExpression)$/.test(callee.type) || callee.object?.type === 'Super' || callee.property?.type === 'PrivateName') return;
    const last = node.arguments.at(-1);
    const index = sites.length;
    sites.push({
      id: siteID(name, node),
      path: name,
      line: callee.loc.end.line,
      callee: module ? whose(module) : helpers.has(root) && !isMethod ? 'helper' : root in globalThis ? 'foreign' : 'product',
      name: textOf(callee),
      receiver: isMethod ? textOf(callee.object) : undefined,
      chained: isMethod && isCall(callee.object.argument ?? callee.object),
      args: node.arguments.map((/** @type {Node} */ argument) => (/^[\w$.]+$/.test(textOf(argument)) ? textOf(argument) : '')),
      callback: isFunction(last) && /^err/.test(last.params[0]?.name),
    });
    if (isMethod) rewrite.wrap(callee.object, ` __plOn(${index}, (`, '))');
    else if (node.type === 'NewExpression') rewrite.wrap(callee, `(__plCall(${index}, `, '))');
    else rewrite.wrap(callee, ` __plCall(${index}, `, ')');
  }

  visitAll(file, (node) => {
    if (titles.has(node)) return false;
    if (node.type === 'ImportDeclaration' && node.importKind !== 'type' && FRAMEWORKS.test(node.source.value)) standIn(node, rewrite);
    if (FRAMEWORKS.test(required(node) ?? '')) rewrite.wrap(node, ' __plApi(', ", 'default')");
    if (node.type === 'ExpressionStatement' && isAssertion(node, imports)) rewrite.wrap(node, 'try {', '} catch (__plError) { __plFailed(__plError); }');
    if (!isCall(node)) return true;
    // The frameworks move these calls to the top of the file, and let them use nothing of it.
    if (/^(jest|vi)\.(mock|hoisted)$/.test(chainOf(node).join('.'))) return false;
    if (declaresTest(node)) titles.add(isFunction(node.arguments[0]) ? undefined : node.arguments[0]);
    else if (!isAssertion(node, imports)) wrap(unbound(node, source));
    return true;
  });
  return rewrite.apply(source) + PRELUDE;
}

module.exports = { wrapCalls, siteID, unbound, isAssertion, declaresTest, isHook };
