package history

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// loosen rewrites a test file, by extension, so that it loads even where a name that it imports
// does not exist yet. In these languages nothing else ties one test to its neighbours.
var loosen = map[string]func([]byte) []byte{
	".py": loosenPython, ".js": loosenModule, ".mjs": loosenModule,
}

var (
	pythonImport  = regexp.MustCompile(`(?m)^from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|[^\n\\;]+$)`)
	pythonComment = regexp.MustCompile(`#.*`)
	moduleImport  = regexp.MustCompile(`(?m)^import\s*\{([^}]*)\}\s*from\s*("\.[^"]*"|'\.[^']*')`)
	moduleAlias   = regexp.MustCompile(`\s+as\s+`)
)

func loosenPython(file []byte) []byte {
	return pythonImport.ReplaceAllFunc(file, func(statement []byte) []byte {
		parts := pythonImport.FindSubmatch(statement)
		module := string(parts[1])
		if module == "__future__" {
			return statement
		}
		var out bytes.Buffer
		for name := range strings.SplitSeq(strings.Trim(pythonComment.ReplaceAllString(string(parts[2]), ""), "()"), ",") {
			if name = strings.Join(strings.Fields(name), " "); name != "" {
				fmt.Fprintf(&out, "try: from %s import %s\nexcept ImportError: pass\n", module, name)
			}
		}
		return out.Bytes()
	})
}

func loosenModule(file []byte) []byte {
	count := 0
	return moduleImport.ReplaceAllFunc(file, func(statement []byte) []byte {
		parts := moduleImport.FindSubmatch(statement)
		count++
		return fmt.Appendf(nil, "import * as carried%d from %s; const {%s} = carried%[1]d", count, parts[2], moduleAlias.ReplaceAll(parts[1], []byte(": ")))
	})
}
