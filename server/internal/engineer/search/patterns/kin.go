package patterns

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"strings"
	"unicode"
)

// kin records which names the module brings together. Types say little where half of the values
// are strings or integers: an owner is compared with a user, and never with a title.
type kin struct {
	pairs map[[2]string]bool
	// updates holds each name with the operators that change it.
	updates map[update]bool
}

type update struct {
	name string
	op   token.Token
}

func (k *kin) note(info *types.Info, node ast.Node) {
	pair := func(a, b string) {
		if a != "" && b != "" {
			k.pairs[[2]string{min(a, b), max(a, b)}] = true
		}
	}
	switch node := node.(type) {
	case *ast.AssignStmt:
		for i, value := range node.Rhs {
			pair(subject(node.Lhs[i]), subject(value))
			k.updates[update{subject(node.Lhs[i]), node.Tok}] = true
		}
	case *ast.IncDecStmt:
		k.updates[update{subject(node.X), token.INC}] = true
	case *ast.BinaryExpr:
		if !isLogic(node) {
			pair(subject(node.X), subject(node.Y))
		}
	case *ast.KeyValueExpr:
		pair(subject(node.Key), subject(node.Value))
	case *ast.IndexExpr:
		pair(subject(node.X), subject(node.Index))
	case *ast.CallExpr:
		if signature, ok := info.TypeOf(node.Fun).(*types.Signature); ok {
			for i, argument := range node.Args[:min(len(node.Args), signature.Params().Len())] {
				if name := signature.Params().At(i).Name(); len(name) > 1 {
					pair(name, subject(argument))
				}
			}
		}
	}
}

// subject returns the name that says what an expression is.
func subject(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.IndexExpr:
		return subject(expr.X)
	}
	return calleeName(expr)
}

// affinity says from 0 to 1 how much two pieces of code belong together, by use or by name.
func (k *kin) affinity(a, b string) float64 {
	x, y := lastName(a), lastName(b)
	if k.pairs[[2]string{min(x, y), max(x, y)}] {
		return 1
	}
	return max(kinship(x, b), kinship(y, a))
}

// lastName returns what follows the last dot.
func lastName(code string) string { return code[strings.LastIndexByte(code, '.')+1:] }

// Words yields the words of code or prose, which also end where a capital follows a small letter.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, previous := -1, ' '
		for i, r := range text {
			letter := unicode.IsLetter(r)
			if start >= 0 && (!letter || unicode.IsUpper(r) && unicode.IsLower(previous)) {
				if !yield(text[start:i]) {
					return
				}
				start = -1
			}
			if start < 0 && letter {
				start = i
			}
			previous = r
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}

// kinship is the share of a name's words that the code has too, from 0 to 1.
func kinship(name, code string) float64 {
	shared, all := 0, 0
	for a := range Words(name) {
		all++
		for b := range Words(code) {
			if n := min(len(a), len(b)); (n >= 3 || len(a) == len(b)) && strings.EqualFold(a[:n], b[:n]) {
				shared++
				break
			}
		}
	}
	return float64(shared) / float64(max(all, 1))
}
