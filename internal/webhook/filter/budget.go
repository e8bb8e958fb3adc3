package filter

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"cel.dev/cel-go/parser"

	"github.com/recado-dev/recado/internal/webhook/decimal"
)

// A filter runs inside the publish request, so its cost is limited to a small multiple of decoding the event.
//
// CEL's own cost limit counts an operation after it has run, and counts most operations on dynamic values as one step
// regardless of size. So addCharges wraps each operand in a call that charges for it before it is used.
const (
	baseSteps     = 20_000 // plus one for every two bytes of the event
	bytesPerStep  = 16     // of text
	timeZoneSteps = 500    // loading a named time zone reads a file
	parseSteps    = 300    // double() of a string for which strconv.ParseFloat is slow
)

// doubleRate is a sentinel rate for the operand of double(), whose cost depends on its value.
const doubleRate = -1

// These names are not valid CEL identifiers, so no expression can refer to them.
const chargeFunctionName, budgetVariable = "@charge", "@budget"

var errOverBudget = interpreter.EvalCancelledError{
	Cause: interpreter.CostLimitExceeded, Message: "the filter exceeded its cost budget for this event",
}

// budget holds the remaining steps of one evaluation. To CEL it is a null value.
type budget struct {
	types.Null
	remainingSteps int
}

func newBudget(eventBytes int) *budget { return &budget{remainingSteps: baseSteps + eventBytes/2} }

// chargeFunction declares @charge(budget, value, rate), which returns the value.
var chargeFunction = cel.Function(chargeFunctionName, cel.Overload(chargeFunctionName,
	[]*cel.Type{cel.DynType, cel.DynType, cel.IntType}, cel.DynType,
	cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		b, rate := args[0].(*budget), int(args[2].(types.Int)) //nolint:forcetypeassert // addCharges writes every call
		if rate == doubleRate {
			b.chargeDouble(args[1])
		} else {
			b.charge(args[1], rate)
		}
		return args[1]
	})))

func (b *budget) chargeDouble(value ref.Val) {
	text, _ := value.(types.String)
	if number, _ := decimal.Parse(string(text)); number.IsSlowToParse() {
		b.remainingSteps -= parseSteps
	}
	b.charge(value, 1)
}

// charge deducts rate steps for value and for each nested value. It accepts CEL values and decoded JSON values.
func (b *budget) charge(value any, rate int) {
	b.remainingSteps -= rate * (1 + getTextLength(value)/bytesPerStep)
	if b.remainingSteps < 0 {
		panic(errOverBudget) // aborts the evaluation; || would ignore an error value
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			b.remainingSteps -= rate * (len(name) / bytesPerStep)
			b.charge(member, rate)
		}
	case []any:
		for _, element := range value {
			b.charge(element, rate)
		}
	case *types.Optional:
		if value.HasValue() {
			b.charge(value.GetValue(), rate)
		}
	case traits.Mapper:
		if object, ok := value.Value().(map[string]any); ok {
			b.charge(object, rate)
			return
		}
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			b.charge(value.Get(keys.Next()), rate)
		}
	case traits.Lister:
		for elements := value.Iterator(); elements.HasNext() == types.True; {
			b.charge(elements.Next(), rate)
		}
	}
}

func getTextLength(value any) int {
	switch text := value.(type) {
	case string:
		return len(text)
	case types.String:
		return len(text)
	case types.Bytes:
		return len(text)
	default:
		return 0
	}
}

// addCharges rewrites a type-checked expression to charge for each operand and each loop iteration.
func addCharges(tree *ast.AST) {
	factory := ast.NewExprFactory()
	lastID := ast.MaxID(tree)
	newID := func() int64 { lastID++; return lastID }
	addCharge := func(e ast.Expr, rate int) {
		operand := factory.NewUnspecifiedExpr(newID())
		operand.SetKindCase(e)
		tree.SetType(operand.ID(), tree.GetType(e.ID()))
		if reference, found := tree.ReferenceMap()[e.ID()]; found {
			tree.SetReference(operand.ID(), reference)
		}
		e.SetKindCase(factory.NewCall(0, chargeFunctionName,
			factory.NewIdent(newID(), budgetVariable), operand, factory.NewLiteral(newID(), types.Int(rate))))
		tree.SetReference(e.ID(), ast.NewFunctionReference(chargeFunctionName))
	}
	for _, e := range listNodes(tree.Expr()) {
		if e.Kind() == ast.ComprehensionKind {
			loop := e.AsComprehension()
			addCharge(loop.IterRange(), 1)
			addCharge(loop.LoopCondition(), countSteps(loop.LoopStep()))
		} else if e.Kind() == ast.CallKind {
			chargeOperands(e.AsCall(), addCharge)
		}
	}
}

func chargeOperands(call ast.CallExpr, addCharge func(operand ast.Expr, rate int)) {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = slices.Concat([]ast.Expr{call.Target()}, operands)
	}
	switch name := call.FunctionName(); {
	case slices.Contains([]string{
		operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot,
		operators.Conditional, operators.NotStrictlyFalse,
	}, name):
		return // these read only boolean operands
	case name == operators.Index || name == operators.OptIndex || name == operators.OptSelect:
		operands = operands[1:]
	case getPattern(call) != nil:
		size, _ := measurePattern(getPattern(call)) // checkRestrictions has parsed it
		addCharge(operands[0], size)
		return
	case name == overloads.TypeConvertDouble && operands[0].Kind() != ast.LiteralKind: // a literal is converted once
		addCharge(operands[0], doubleRate)
		return
	case strings.HasPrefix(name, "get") && len(operands) == 2: // getHours(zone) and similar
		addCharge(operands[1], timeZoneSteps)
		return
	}
	for _, operand := range operands {
		if operand.Kind() != ast.LiteralKind && operand.AsIdent() != parser.HiddenAccumulatorName {
			addCharge(operand, 1)
		}
	}
}

// countSteps returns the static cost of an expression, excluding its charges.
func countSteps(root ast.Expr) (total int) {
	for _, e := range listNodes(root) {
		total += 1 + getTextLength(e.AsLiteral())/bytesPerStep
	}
	return total
}
