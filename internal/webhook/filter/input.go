package filter

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/webhook/decimal"
)

// Input is a decoded envelope, which any number of filters can share.
type Input = *decodedEnvelope

type decodedEnvelope struct {
	event any
	size  int
}

// NewInput decodes a notice envelope.
func NewInput(envelope []byte) (Input, error) {
	event, err := decodeValue(jsontext.NewDecoder(bytes.NewBuffer(envelope), jsontext.AllowDuplicateNames(true)))
	return &decodedEnvelope{event: event, size: len(envelope)}, err
}

// decodeValue decodes integers as int64, so that an ID above 2^53 compares exactly.
func decodeValue(d *jsontext.Decoder) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return decodeObject(d)
	case '[':
		return decodeArray(d)
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		text := token.String()
		if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
			return integer, nil
		}
		number, _ := decimal.Parse(text) // a clamped exponent gives the same infinity or zero
		return number.Float64(), nil
	default:
		return nil, nil //nolint:nilnil // JSON's null
	}
}

func decodeObject(d *jsontext.Decoder) (map[string]any, error) {
	object := map[string]any{}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = decodeValue(d); err != nil {
			return nil, err
		}
	}
}

func decodeArray(d *jsontext.Decoder) ([]any, error) {
	array := []any{}
	for d.PeekKind() != ']' {
		element, err := decodeValue(d)
		if err != nil {
			return nil, err
		}
		array = append(array, element)
	}
	_, err := d.ReadToken()
	return array, err
}
