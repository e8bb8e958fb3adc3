package filter

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"

	"github.com/recado-dev/recado/internal/webhook/format"
)

// checkFields rejects a field that no envelope has. Such a typo would make the subscription skip every event.
func checkFields(tree *ast.AST) error {
	nodes := listNodes(tree.Expr())
	if slices.ContainsFunc(nodes, shadowsEvent) {
		return nil
	}
	for _, e := range nodes {
		field := e.AsSelect()
		if e.Kind() == ast.SelectKind && field.Operand().AsIdent() == eventVariable &&
			!slices.Contains(format.NoticeFieldNames, field.FieldName()) {
			cause := fmt.Sprintf("event has no field '%.50s'; it has %s",
				field.FieldName(), strings.Join(format.NoticeFieldNames, ", "))
			return newFilterError(tree.SourceInfo().GetStartLocation(field.Operand().ID()), cause)
		}
	}
	return nil
}

// shadowsEvent reports whether e is a macro with its own variable named event.
func shadowsEvent(e ast.Expr) bool {
	loop := e.AsComprehension()
	return e.Kind() == ast.ComprehensionKind && (loop.IterVar() == eventVariable || loop.AccuVar() == eventVariable)
}
