package vary

import "go/ast"

// concurrent returns the names of the test files' functions that start a goroutine, or that name one that does.
func (s *suite) concurrent() map[string]bool {
	names := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, f := range s.files {
			for _, u := range unitsOf(f) {
				if name := u.names[0].Name; !names[name] && (startsGoroutine(u.node) || mentions(u.node, names)) {
					names[name], grew = true, true
				}
			}
		}
	}
	return names
}

func startsGoroutine(within ast.Node) bool {
	for node := range ast.Preorder(within) {
		switch node := node.(type) {
		case *ast.GoStmt:
			return true
		case *ast.SelectorExpr:
			if node.Sel.Name == "Go" {
				return true
			}
		}
	}
	return false
}
