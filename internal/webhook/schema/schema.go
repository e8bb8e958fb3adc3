// Package schema enforces the JSON Schemas of event types.
package schema

import (
	"bytes"
	"errors"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

const schemaURL = "schema:///data_schema"

var englishPrinter = message.NewPrinter(language.English)

// Schema is a compiled schema, safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
	numbers  numberRange
}

// Compile compiles text. If it is invalid, the error is a validation error on data_schema.
// A schema cannot have external references.
func Compile(text []byte) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	var numbers numberRange
	if err == nil {
		numbers, err = measureNumbers(document)
	}
	if err == nil {
		err = compiler.AddResource(schemaURL, document)
	}
	var compiled *jsonschema.Schema
	if err == nil {
		compiled, err = compiler.Compile(schemaURL)
	}
	if err != nil {
		return nil, apperror.InvalidField("data_schema", "invalid_schema", "Invalid JSON Schema: %.500s",
			strings.Join(strings.Fields(err.Error()), " "))
	}
	overrideKeywords(compiler, document)
	return &Schema{compiled: compiled, numbers: numbers}, nil
}

// Check returns a validation error if data does not conform. The path of each issue starts with "data".
func (s *Schema) Check(data []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err == nil {
		value, err = s.numbers.substituteNumbers(value)
	}
	if err != nil {
		return err
	}
	err = s.compiled.Validate(value)
	validationErr, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var validator webhook.Validator
	addIssues(&validator, validationErr)
	return validator.Err()
}

// addIssues adds an issue for each leaf of the error tree.
func addIssues(validator *webhook.Validator, validationErr *jsonschema.ValidationError) {
	for _, cause := range validationErr.Causes {
		addIssues(validator, cause)
	}
	if len(validationErr.Causes) > 0 {
		return
	}
	path := formatDataPath(validationErr.InstanceLocation)
	if required, ok := validationErr.ErrorKind.(*kind.Required); ok {
		for _, name := range required.Missing {
			validator.Require(path+"."+name, false)
		}
		return
	}
	validator.AddIssue(path, "schema", "Does not match the type's schema: %.300s",
		lazyDescription{validationErr.ErrorKind})
}

// lazyDescription is formatted only for the few issues that the Validator keeps.
type lazyDescription struct{ jsonschema.ErrorKind }

// String omits the value, which the library quotes for these keywords: the error may be stored or forwarded, and the
// data may be sensitive.
func (d lazyDescription) String() string {
	formatBound := func(relation string, limit *big.Rat) string {
		fractionDigits, _ := limit.FloatPrec() // exact for a decimal number
		return "must be " + relation + " " + limit.FloatString(fractionDigits)
	}
	switch errorKind := d.ErrorKind.(type) {
	case *kind.Pattern:
		return "must match " + errorKind.Want
	case *kind.Format:
		return "must have the format " + errorKind.Want
	case *kind.Minimum:
		return formatBound("at least", errorKind.Want)
	case *kind.Maximum:
		return formatBound("at most", errorKind.Want)
	case *kind.ExclusiveMinimum:
		return formatBound("above", errorKind.Want)
	case *kind.ExclusiveMaximum:
		return formatBound("below", errorKind.Want)
	case *kind.MultipleOf:
		return formatBound("a multiple of", errorKind.Want)
	default:
		return errorKind.LocalizedString(englishPrinter)
	}
}
