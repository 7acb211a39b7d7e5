package fraudlog

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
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
	case structType == transferType && slot == slotTime:
		kind, value = types.TimestampType, func(object any, _ cell) (any, error) {
			if object.(*transfer).time.IsZero() {
				return nil, errors.New("ts is empty")
			}
			return types.Timestamp{Time: object.(*transfer).time.UTC()}, nil
		}
	case strings.HasSuffix(name, "_cents"):
		kind, value = types.IntType, func(_ any, c cell) (any, error) { return new(amounts).cents(c) }
	}
	// JSON logs leave out the key of a request that had none, and the time may be in another column.
	optional := structType == transferType && (slot == slotKey || slot == slotTime)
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

func compile(rule *Rule, transfers, accounts *schema) (cel.Program, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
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
		return nil, err
	}
	ast, issues := env.Compile(rule.When)
	if issues.Err() != nil {
		return nil, fmt.Errorf("when: %s", strings.ReplaceAll(issues.Err().Error(), "ERROR: <input>:", ""))
	}
	if !ast.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("when must be true or false, not %s", ast.OutputType())
	}
	return env.Program(ast, cel.EvalOptions(cel.OptOptimize))
}
