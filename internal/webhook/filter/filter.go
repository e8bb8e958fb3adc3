// Package filter compiles and runs subscriptions' CEL expressions.
package filter

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

const eventVariable = "event"

var getEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(eventVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.EnableHiddenAccumulatorName(true),
		cel.ParserRecursionLimit(maxDepth),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		chargeFunction,
	)
})

// Filter is a compiled expression, safe for concurrent use.
type Filter struct {
	program cel.Program
}

// Compile compiles expression. If it is invalid, the error is a validation error on filter, with line and column.
func Compile(expression string) (*Filter, error) {
	if len(expression) > webhook.MaxFilterBytes {
		return nil, apperror.InvalidField("filter", "too_big", "Must be at most %d bytes", webhook.MaxFilterBytes)
	}
	env, err := getEnvironment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	tree, issues := env.Parse(expression)
	if issues.Err() == nil {
		if err := cmp.Or(checkRestrictions(tree.NativeRep()), checkFields(tree.NativeRep())); err != nil {
			return nil, err
		}
		tree, issues = env.Check(tree)
	}
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, newFilterError(first.Location, first.Message)
	}
	if result := tree.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, newFilterError(common.NoLocation, "it must be true or false, not "+result.String())
	}
	addCharges(tree.NativeRep())
	program, err := env.Program(tree, cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, newFilterError(common.NoLocation, err.Error())
	}
	return &Filter{program}, nil
}

func newFilterError(location common.Location, cause string) error {
	line, column := max(location.Line(), 1), max(location.Column()+1, 1)
	cause = fmt.Sprintf("%.300s", cause)
	return apperror.NewValidationError(apperror.Issue{
		Path: "filter", Code: "invalid_filter",
		Message: fmt.Sprintf("Invalid filter at line %d, column %d: %s", line, column, cause),
		Params:  map[string]any{"line": line, "column": column, "cause": cause},
	})
}

// listNodes returns root and its descendants in post-order.
func listNodes(root ast.Expr) (nodes []ast.Expr) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) { nodes = append(nodes, e) }))
	return nodes
}

// Match reports whether the expression is true for input.
func (f *Filter) Match(input Input) (bool, error) {
	result, _, err := f.program.Eval(map[string]any{eventVariable: input.event, budgetVariable: newBudget(input.size)})
	if err != nil {
		return false, err
	}
	matched, ok := result.(types.Bool)
	if !ok {
		return false, errors.New("the filter's value is neither true nor false")
	}
	return bool(matched), nil
}
