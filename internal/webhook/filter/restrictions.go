package filter

import (
	"errors"
	"fmt"
	"regexp/syntax"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// These limits bound the time of type checking, which CEL does not limit.
const (
	maxDepth    = 32
	maxLoops    = 10
	maxLiterals = 100 // lists and maps
)

// maxPatternSize limits the total instructions of a filter's regular expressions, which stay in memory.
const maxPatternSize = 2000

// checkRestrictions rejects the few CEL constructs whose cost cannot be bounded in advance.
func checkRestrictions(tree *ast.AST) error {
	var usage resourceUsage
	for _, e := range listNodes(tree.Expr()) {
		if errorNode, err := usage.addNode(e); err != nil {
			return newFilterError(tree.SourceInfo().GetStartLocation(errorNode.ID()), err.Error())
		}
	}
	return nil
}

// resourceUsage counts the limited constructs of one expression.
type resourceUsage struct {
	loopCount    int
	literalCount int
	patternSize  int
}

// addNode counts e. If e violates a restriction, it returns the error and the node to report it at.
func (u *resourceUsage) addNode(e ast.Expr) (errorNode ast.Expr, err error) {
	switch e.Kind() { //nolint:exhaustive // the other kinds are free
	case ast.StructKind:
		return e, errors.New("messages cannot be built")
	case ast.ComprehensionKind:
		u.loopCount++
	case ast.ListKind:
		u.literalCount++
	case ast.MapKind:
		u.literalCount++
		for _, entry := range e.AsMap().Entries() {
			// Each {a: a} doubles the size of a's type.
			if key := entry.AsMapEntry().Key(); key.Kind() != ast.LiteralKind {
				return key, errors.New("a map's key must be a literal")
			}
		}
	case ast.CallKind:
		if pattern := getPattern(e.AsCall()); pattern != nil {
			size, err := measurePattern(pattern)
			if err != nil {
				return pattern, err
			}
			u.patternSize += size
		}
	}
	switch {
	case u.loopCount > maxLoops:
		return e, fmt.Errorf("it has more than %d macros such as exists and map", maxLoops)
	case u.literalCount > maxLiterals:
		return e, fmt.Errorf("it has more than %d lists and maps", maxLiterals)
	case u.patternSize > maxPatternSize:
		return e, errors.New("its regular expressions are too large")
	default:
		return e, nil
	}
}

// getPattern returns the regular expression argument of a call to matches, or nil for any other call.
func getPattern(call ast.CallExpr) ast.Expr {
	if args := call.Args(); call.FunctionName() == overloads.Matches && len(args) > 0 {
		return args[len(args)-1]
	}
	return nil
}

func measurePattern(pattern ast.Expr) (int, error) {
	text, ok := pattern.AsLiteral().(types.String)
	if !ok {
		return 0, errors.New("a regular expression must be a string literal")
	}
	parsed, err := syntax.Parse(string(text), syntax.Perl)
	if err != nil {
		return 0, err
	}
	return estimateInstructions(parsed), nil
}

// estimateInstructions approximates the compiled size of pattern without compiling it.
func estimateInstructions(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += estimateInstructions(part)
	}
	return size * max(1, pattern.Min, pattern.Max)
}
