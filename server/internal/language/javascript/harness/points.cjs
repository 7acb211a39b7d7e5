// Gives, for each line of some files that can run, the column at which its code begins.
const { parse, walk, serveEach } = require('../parser/parse.cjs');

const TYPE_KEYS = /^(typeAnnotation|returnType|typeParameters|typeArguments|superTypeParameters|implements|params|id|decorators)$/;
// These leave no code of their own, or none that a source map can be trusted to place.
const SILENT = /^(Import(Declaration)|ExportAllDeclaration|Export\w*Specifier|TS(Interface|TypeAlias|Declare|Enum|Index|Import|NamespaceExport)\w*|Declare\w+|TypeAlias|InterfaceDeclaration|OpaqueType|Directive|EmptyStatement)$/;
// Lines in the middle of a statement count only where they call something or make a choice.
const BEGINS_CODE = /Statement$|^(VariableDeclaration|FunctionDeclaration|(Optional)?CallExpression|NewExpression|AssignmentExpression)$/;
const BRANCH_KEYS = /^(consequent|alternate|right|body)$/;

/**
 * @param {string} name
 * @param {string} source
 */
function points(name, source) {
  const file = parse(name, source.replace(/^\uFEFF/, ''));
  if (!file) return undefined;
  /** @type {Map<number, number>} */
  const columns = new Map();
  walk(file, (node, parent, key) => {
    if (TYPE_KEYS.test(key) || SILENT.test(node.type) || ('declare' in node && node.declare)) return false;
    const isBranch = BRANCH_KEYS.test(key) && /^(Conditional|Logical|ArrowFunction)Expression$/.test(parent?.type ?? '');
    // A declaration with no value may be compiled away.
    const isBare = node.type === 'VariableDeclaration' && node.declarations.every(({ init }) => !init);
    if (node.loc && node.type !== 'BlockStatement' && !isBare && (BEGINS_CODE.test(node.type) || isBranch)) {
      const { line, column } = node.loc.start;
      columns.set(line, Math.min(column, columns.get(line) ?? Infinity));
    }
    return true;
  });
  return [...columns];
}

serveEach(points);
