package patterns

import "go/types"

func is[T types.Type](typ types.Type) bool {
	_, ok := typ.Underlying().(T)
	return ok
}

func isBasic(typ types.Type, kind types.BasicInfo) bool {
	basic, ok := typ.Underlying().(*types.Basic)
	return ok && basic.Info()&kind != 0
}

func isError(typ types.Type) bool {
	return typ != nil && types.Identical(typ, types.Universe.Lookup("error").Type())
}

func hasLength(typ types.Type) bool {
	return is[*types.Slice](typ) || is[*types.Map](typ) || isBasic(typ, types.IsString)
}

func canBeNil(typ types.Type) bool {
	return is[*types.Pointer](typ) || is[*types.Interface](typ) || is[*types.Map](typ) || is[*types.Slice](typ) || is[*types.Signature](typ)
}

// zero writes a type's zero value.
func (p *place) zero(typ types.Type) string {
	switch {
	case isBasic(typ, types.IsNumeric):
		return "0"
	case isBasic(typ, types.IsString):
		return `""`
	case isBasic(typ, types.IsBoolean):
		return "false"
	}
	spelled := types.TypeString(typ, func(other *types.Package) string {
		if other == p.file.Package.Types {
			return ""
		}
		return other.Name()
	})
	if _, generic := typ.(*types.TypeParam); generic {
		return "*new(" + spelled + ")"
	}
	if canBeNil(typ) || is[*types.Chan](typ) {
		return "nil"
	}
	return spelled + "{}"
}
