package project

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// Imports are read by a pattern, since they choose the runner and so are needed before there is a sandbox for the parser.

// importClause matches the end of `require('a')`, `import("a")`, `import 'a'` or `import a from "a"`.
var importClause = regexp.MustCompile(`\b(?:require\s*\(|import\s*\(?|from)\s*["']([^"'\s]+)["']`)

func importsOf(source []byte) (modules []string) {
	for _, match := range importClause.FindAllSubmatch(source, -1) {
		modules = append(modules, string(match[1]))
	}
	return modules
}

// Imports reports whether source imports a package, or the framework that Node names.
func Imports(source []byte, module string) bool {
	if module == Node {
		return bytes.Contains(source, []byte("node:test"))
	}
	return bytes.Contains(source, []byte(module)) && slices.Contains(importsOf(source), module)
}

// ImportedPaths gives, from the root, what a file imports by a relative path.
func ImportedPaths(name string, source []byte) (paths []string) {
	for _, module := range importsOf(source) {
		if strings.HasPrefix(module, ".") {
			paths = append(paths, path.Join(path.Dir(name), module))
		}
	}
	return paths
}

// CountTests counts the files that import a framework.
func (p *Project) CountTests(framework string) int {
	return config.CountFiles(p.Files, func(name string, data []byte) bool { return IsScript(name) && Imports(data, framework) })
}
