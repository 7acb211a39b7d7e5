// Turns named imports from the project into reads of the whole module, which a missing name cannot fail.
const { parse, splice, serveEach } = require('../parser/parse.cjs');

/**
 * @param {string} name
 * @param {string} source
 */
function loosen(name, source) {
  // Compilers do as much for TypeScript, whose imports may be of types.
  const statements = /\.m?js$/.test(name) ? (parse(name, source)?.program.body ?? []) : [];
  const imports = statements.flatMap((node) => (node.type === 'ImportDeclaration' && node.source.value.startsWith('.') ? [node] : []));
  const edits = imports.filter(({ specifiers }) => specifiers.some(({ type }) => type === 'ImportSpecifier')).map((node, index) => {
    const module = `carried${index + 1}`;
    const names = node.specifiers.map((specifier) => {
      const imported = specifier.type === 'ImportSpecifier' ? source.slice(specifier.imported.start ?? 0, specifier.imported.end ?? 0) : 'default';
      return `${imported}: ${specifier.local.name}`;
    });
    return { start: node.start ?? 0, end: node.end ?? 0, text: `import * as ${module} from ${JSON.stringify(node.source.value)}; const { ${names.join(', ')} } = ${module};` };
  });
  return splice(source, edits);
}

serveEach(loosen);
