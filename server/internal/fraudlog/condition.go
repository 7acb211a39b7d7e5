package fraudlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	celast "cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
)

const (
	transferType = "Transfer"
	accountType  = "Account"
)

// scope holds the variables of a condition.
type scope struct {
	transfer transfer
	accounts map[string]any
	earlier  tally
}

func (s *scope) Parent() interpreter.Activation { return nil }

func (s *scope) ResolveName(name string) (any, bool) {
	switch name {
	case "transfer":
		return &s.transfer, true
	case "accounts":
		return s.accounts, true
	case "earlier.count":
		return s.earlier.count, true
	case "earlier.amount_cents":
		return s.earlier.cents, true
	}
	return nil, false
}

// rowTypes lets a condition name any column as a typed field, and has the readers fetch just those.
// A column is a string, unless it is ts or its name ends in _cents.
type rowTypes struct {
	*types.Registry
	transfers, accounts *schema
}

func (p *rowTypes) FindStructType(name string) (*types.Type, bool) {
	if name == transferType || name == accountType {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return p.Registry.FindStructType(name)
}

func (p *rowTypes) FindStructFieldType(structType, name string) (*types.FieldType, bool) {
	columns, rowOf := p.accounts, func(object any) *row { return object.(*row) }
	if structType == transferType {
		columns, rowOf = p.transfers, func(object any) *row { return object.(*transfer).row }
	} else if structType != accountType {
		return p.Registry.FindStructFieldType(structType, name)
	}
	slot := columns.slot(name)
	kind, value := types.StringType, func(_ any, c cell) (any, error) { return types.String(c.text), nil }
	switch {
	case structType == transferType && slot == slotAmount:
		kind, value = types.IntType, func(object any, _ cell) (any, error) { return types.Int(object.(*transfer).cents), nil }
	case structType == transferType && slot == slotCurrency:
		value = func(object any, _ cell) (any, error) { return types.String(object.(*transfer).code()), nil }
	case structType == transferType && slot == slotTime:
		kind, value = types.TimestampType, func(object any, _ cell) (any, error) {
			if object.(*transfer).time.IsZero() {
				return nil, errors.New("ts is empty")
			}
			return types.Timestamp{Time: object.(*transfer).time.UTC()}, nil
		}
	case strings.HasSuffix(name, "_cents"):
		kind, value = types.IntType, func(_ any, c cell) (any, error) { return new(amounts).cents(c, 2) }
	}
	// JSON logs leave out the key of a request that had none, and the time may be in another column.
	optional := structType == transferType && (slot == slotKey || slot == slotTime || slot == slotCurrency)
	return &types.FieldType{
		Type:  kind,
		IsSet: func(object any) bool { return rowOf(object).cells[slot].text != "" },
		GetFrom: func(object any) (any, error) {
			c := rowOf(object).cells[slot]
			if c.rank == 0 && !optional {
				return nil, columns.errMissing([]string{name})
			}
			return value(object, c)
		},
	}, true
}

func (rule *compiledRule) compile(transfers, accounts *schema) error {
	registry, err := types.NewRegistry()
	if err != nil {
		return err
	}
	options := []cel.EnvOption{
		cel.CustomTypeProvider(&rowTypes{registry, transfers, accounts}),
		cel.Variable("transfer", cel.ObjectType(transferType)),
		cel.Variable("accounts", cel.MapType(cel.StringType, cel.ObjectType(accountType))),
	}
	if len(rule.GroupBy) > 0 {
		options = append(options, cel.Variable("earlier.count", cel.IntType), cel.Variable("earlier.amount_cents", cel.IntType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return err
	}
	ast, issues := env.Compile(rule.When)
	if issues.Err() != nil {
		return fmt.Errorf("when: %s", strings.ReplaceAll(issues.Err().Error(), "ERROR: <input>:", ""))
	}
	if !ast.OutputType().IsExactType(cel.BoolType) {
		return fmt.Errorf("when must be true or false, not %s", ast.OutputType())
	}
	rule.bareThreshold = hasBareThreshold(celast.NavigateAST(ast.NativeRep()))
	rule.condition, err = env.Program(ast, cel.EvalOptions(cel.OptOptimize))
	return err
}

// hasBareThreshold reports whether a condition compares an amount with a number other than zero, and
// never asks for the currency.
func hasBareThreshold(condition celast.NavigableExpr) bool {
	has := func(within celast.NavigableExpr, matches celast.ExprMatcher) bool {
		return len(celast.MatchDescendants(within, matches)) > 0
	}
	names := func(field string) celast.ExprMatcher {
		return func(e celast.NavigableExpr) bool {
			return e.AsSelect().FieldName() == field || e.AsIdent() == "earlier."+field
		}
	}
	isNumber := func(e celast.NavigableExpr) bool {
		value := e.AsLiteral()
		return value != nil && (value.Type() == types.IntType || value.Type() == types.DoubleType) && value.Equal(types.IntZero) != types.True
	}
	isColumn := func(e celast.NavigableExpr) bool {
		return strings.HasSuffix(e.AsSelect().FieldName(), "_cents") && e.AsSelect().FieldName() != "amount_cents"
	}
	comparisons := []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, operators.Equals, operators.NotEquals}
	return !has(condition, names("currency")) && has(condition, func(e celast.NavigableExpr) bool {
		// A number beside another column of money, such as an account's own limit, only scales it.
		return slices.Contains(comparisons, e.AsCall().FunctionName()) && has(e, names("amount_cents")) && has(e, isNumber) && !has(e, isColumn)
	})
}
