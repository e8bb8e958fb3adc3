package route

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

// Parameter is a query parameter.
type Parameter struct {
	Name        string
	Description string
	Type        ParameterType
	Min, Max    int64    // of an integer or a duration
	Enum        []string // only for the OpenAPI document; the service validates the value
}

// ParameterType says how a parameter's value is parsed.
type ParameterType int

// The parameter types.
const (
	StringParameter ParameterType = iota
	ListParameter                 // comma-separated, or repeated
	IntParameter
	BoolParameter
	TimeParameter
	DurationParameter
)

// pagingParameters are accepted on every route, so that a client may send them to a list that is not paged.
var pagingParameters = []Parameter{
	{Name: "limit", Type: IntParameter, Min: 1, Max: service.MaxPageSize, Description: "Rows in a page. Default 50."},
	{Name: "cursor", Description: "The previous page's next cursor."},
}

func findParameter(parameters []Parameter, name string) *Parameter {
	if i := slices.IndexFunc(parameters, func(p Parameter) bool { return p.Name == name }); i >= 0 {
		return &parameters[i]
	}
	return nil
}

func (p *Parameter) parseValue(validator *webhook.Validator, text string) any {
	switch p.Type {
	case IntParameter:
		number, err := strconv.Atoi(text)
		if err != nil {
			validator.AddIssue(p.Name, "invalid_type", "Expected an integer")
		} else {
			webhook.CheckRange(validator, p.Name, int64(number), p.Min, p.Max)
		}
		return number
	case BoolParameter:
		value, err := strconv.ParseBool(text)
		if err != nil {
			validator.AddIssue(p.Name, "invalid_type", "Expected true or false")
		}
		return value
	case TimeParameter:
		// The + of an offset arrives as a space unless it was escaped.
		dateLength := min(len(text), len(time.DateOnly+"T"))
		parsed, err := rest.ParseTime(text[:dateLength] + strings.ReplaceAll(text[dateLength:], " ", "+"))
		if err != nil {
			validator.AddIssue(p.Name, "invalid_string", "%v", err)
		}
		return parsed
	case DurationParameter:
		duration, err := rest.ParseDuration(text)
		if err != nil {
			validator.AddIssue(p.Name, "invalid_string", "%v", err)
		}
		webhook.CheckRange(validator, p.Name, rest.Duration(duration), rest.Duration(p.Min), rest.Duration(p.Max))
		return duration
	case ListParameter:
		validator.CheckText(p.Name, text, webhook.MaxURLLength)
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	default:
		validator.CheckText(p.Name, text, webhook.MaxURLLength)
		return text
	}
}
