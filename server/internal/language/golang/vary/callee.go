package vary

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// callee is what a call in a test goes to.
type callee struct {
	name string
	kind example.Callee
	// vary says which of its arguments are inputs.
	vary      wire.Vary
	signature *types.Signature
	// instance holds the type arguments without which a generic function is no value: "[int]".
	instance string
	siblings []string
}

func (c callee) parameter(index int) string {
	if c.signature == nil || c.signature.Params().Len() == 0 {
		return ""
	}
	return c.signature.Params().At(min(index, c.signature.Params().Len()-1)).Name()
}

// libraryFunctions carry a test's inputs to product code, or call it back. Any other name in a
// library may be a type, a generic function or an assertion, and is left alone.
var libraryFunctions = map[wire.Vary][]string{
	wire.Plain: strings.Fields(`strings.NewReader strings.Repeat bytes.NewReader bytes.NewBuffer bytes.NewBufferString
		math/big.NewInt math/big.NewFloat math/big.NewRat time.Date time.Unix`),
	wire.Text: strings.Fields(`net/http/httptest.NewRequest net/http.NewRequest net/http.NewRequestWithContext net/http.Get
		net/http.Post net/url.Parse net.ParseIP encoding/json.Unmarshal encoding/xml.Unmarshal`),
	wire.Parts:   strings.Fields(`encoding/json.Marshal encoding/xml.Marshal`),
	wire.Nothing: strings.Fields(`net/http/httptest.NewRecorder fmt.Sprint fmt.Sprintf io.ReadAll io.Copy io/ioutil.ReadAll`),
}

// bookkeeping matches a library's method that asserts or synchronises: "NoError", "Unlock".
var bookkeeping = regexp.MustCompile(`^(Assert|Check|Require|Expect|Should|To$|Not|No[A-Z]|Equal|Exactly|True|False|Nil|Is|Contains|Len|Empty|Error|Fatal|Fail|Log|Print|Panics|Run$|R?Lock|R?Unlock|Done|Wait)`)

// waitGroup matches the usual names of a sync.WaitGroup, whose count is no input.
var waitGroup = regexp.MustCompile(`(?i)wg$|wait|group|done|start|finish|ready`)

// calleeOf reports false for a call that is not to be wrapped.
func (s *suite) calleeOf(f *file, call *ast.CallExpr) (callee, bool) {
	name, _ := call.Fun.(*ast.Ident)
	receiver := receiverOf(call)
	if receiver != nil {
		name = call.Fun.(*ast.SelectorExpr).Sel
	}
	if name == nil {
		return callee{}, false
	}
	to := callee{name: name.Name, kind: example.Foreign, vary: wire.Parts}
	switch object := s.info.Uses[name].(type) {
	case *types.Func:
		return s.declaredCallee(f, call, name, object)
	case *types.Var:
		to.signature, _ = object.Type().Underlying().(*types.Signature)
		if to.signature != nil && to.signature.Results().Len() == 0 && s.module.declaredInTests(object) && !object.IsField() {
			to.kind, to.vary = example.Helper, wire.Nothing
		}
		return to, true
	case nil:
	default:
		return to, false
	}
	if library := s.packageOf(receiver); library != "" {
		for vary, functions := range libraryFunctions {
			if slices.Contains(functions, library+"."+name.Name) {
				to.vary = vary
				return to, true
			}
		}
		return to, false
	}
	// A name that is unknown may be a package whose name is not the end of its path.
	if root, isName := receiver.(*ast.Ident); receiver == nil || isName && s.info.Uses[root] == nil {
		return to, false
	}
	to.vary = wire.Plain
	return to, !bookkeeping.MatchString(name.Name) && !waitGroup.MatchString(f.text(receiver))
}

func (s *suite) declaredCallee(f *file, call *ast.CallExpr, name *ast.Ident, function *types.Func) (callee, bool) {
	to := callee{name: name.Name, kind: example.Product, vary: wire.Parts, signature: function.Signature()}
	switch {
	case function.Pkg() == nil:
		return to, false // It is an error's Error.
	case s.module.declaredInTests(function):
		to.kind = example.Helper
		// One that returns nothing is likely to assert. Its own calls are varied all the same.
		if to.signature.Results().Len() == 0 {
			to.vary = wire.Nothing
		}
	case to.signature.TypeParams().Len() == 0:
		to.siblings = s.siblings(f, call, function)
	}
	if to.signature.TypeParams().Len() == 0 {
		return to, true
	}
	var spelled []string
	for argument := range s.info.Instances[name].TypeArgs.Types() {
		spelled = append(spelled, types.TypeString(argument, s.qualifier(f)))
	}
	to.instance = "[" + strings.Join(spelled, ", ") + "]"
	return to, len(spelled) > 0 && !strings.Contains(to.instance, "invalid type")
}

// qualifier names packages as a file does.
func (s *suite) qualifier(f *file) types.Qualifier {
	return func(other *types.Package) string {
		if other.Path() == s.packages[f].Path() {
			return ""
		}
		for _, spec := range f.syntax.Imports {
			if imported := s.info.PkgNameOf(spec); imported != nil && imported.Imported().Path() == other.Path() {
				return strings.TrimPrefix(imported.Name(), ".")
			}
		}
		return "invalid type"
	}
}

const mostSiblings = 4

// siblings returns the exported functions or methods that take and give what this one does, nearest in the source first.
func (s *suite) siblings(f *file, call *ast.CallExpr, function *types.Func) (names []string) {
	signature := function.Signature()
	if signature.Params().Len() == 0 || strings.Contains(signature.String(), "invalid type") {
		return nil
	}
	var others []types.Object
	if signature.Recv() == nil {
		scope := function.Pkg().Scope()
		for _, name := range scope.Names() {
			others = append(others, scope.Lookup(name))
		}
	} else if receiver := receiverOf(call); s.variableOf(receiver) != nil {
		for method := range types.NewMethodSet(s.typeOf(receiver)).Methods() {
			others = append(others, method.Obj())
		}
	}
	others = slices.DeleteFunc(others, func(other types.Object) bool {
		_, isFunction := other.(*types.Func)
		_, visible := s.packages[f].Scope().Innermost(call.Pos()).LookupParent(other.Name(), call.Pos())
		shadowed := receiverOf(call) == nil && visible != other
		return !isFunction || shadowed || !other.Exported() || other.Name() == function.Name() || s.oneSided[other.Name()] ||
			s.module.declaredInTests(other) || !types.Identical(other.Type(), signature)
	})
	distance := func(other types.Object) int { return int(max(other.Pos()-function.Pos(), function.Pos()-other.Pos())) }
	slices.SortStableFunc(others, func(a, b types.Object) int { return distance(a) - distance(b) })
	for _, other := range others[:min(len(others), mostSiblings)] {
		names = append(names, other.Name())
	}
	return names
}
