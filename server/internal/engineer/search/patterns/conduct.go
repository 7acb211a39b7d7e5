package patterns

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// changesState is the cost of using as a check a function that also changes something. It passes the
// same tests as the real check inside it, and does harm that they seldom look for.
const changesState = 2

// conduct knows how much each of the module's functions does besides checking.
type conduct struct {
	size    map[types.Object]float64
	writes  map[types.Object]bool
	callers map[types.Object][]types.Object
}

func newConduct() *conduct {
	return &conduct{size: map[types.Object]float64{}, writes: map[types.Object]bool{}, callers: map[types.Object][]types.Object{}}
}

func (c *conduct) note(info *types.Info, site *program.Site) {
	function := info.Defs[declaredName(site.Block.Func)]
	c.size[function] += 0.06
	site.Walk(func(node, parent ast.Node) {
		name, isName := node.(*ast.Ident)
		if isAssigned(node, parent) && (!isName || isGlobal(info.Uses[name])) {
			c.size[function] += 0.4
			c.markWriter(function)
		}
		switch node := node.(type) {
		case *ast.SendStmt, *ast.GoStmt:
			c.markWriter(function)
		case *ast.CallExpr:
			callee := typeutil.Callee(info, node)
			if callee == nil {
				return
			}
			c.callers[callee] = append(c.callers[callee], function)
			if c.writes[callee] || callee == types.Universe.Lookup("delete") || callee == types.Universe.Lookup("clear") {
				c.markWriter(function)
			}
		}
	})
}

func isGlobal(object types.Object) bool {
	return object != nil && object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

func (c *conduct) markWriter(function types.Object) {
	if !c.writes[function] {
		c.writes[function] = true
		for _, caller := range c.callers[function] {
			c.markWriter(caller)
		}
	}
}

// weight makes a function less likely to be a mere check, the more it does and changes.
func (c *conduct) weight(function *types.Func) float64 {
	weight := min(c.size[function.Origin()], 1.8)
	if c.writes[function.Origin()] {
		weight += changesState
	}
	return weight
}
