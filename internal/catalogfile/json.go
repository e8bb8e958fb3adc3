package catalogfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/webhook"
)

// indexJSON checks a document's syntax and records the line of each field.
func (f *File) indexJSON(text []byte) error {
	line := 1
	var scannedOffset int64
	advanceTo := func(offset int64) int {
		if offset > scannedOffset {
			line += bytes.Count(text[scannedOffset:offset], []byte("\n"))
			scannedOffset = offset
		}
		return line
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	for {
		_, err := decoder.ReadToken()
		switch syntaxErr, isSyntaxError := errors.AsType[*jsontext.SyntacticError](err); {
		case err == nil:
		case !isSyntaxError || errors.Is(err, io.ErrUnexpectedEOF):
			return f.errorAt(line, "invalid JSON: unexpected end of file")
		case errors.Is(err, jsontext.ErrDuplicateName):
			return f.errorAt(advanceTo(syntaxErr.ByteOffset), "%q is given twice", syntaxErr.JSONPointer.LastToken())
		case bytes.HasPrefix(text[syntaxErr.ByteOffset:], []byte(",")):
			return f.errorAt(advanceTo(syntaxErr.ByteOffset), "invalid JSON: an extra comma, or a missing value before it")
		default:
			return f.errorAt(advanceTo(syntaxErr.ByteOffset), "invalid JSON: %v", syntaxErr.Err)
		}
		switch depth := decoder.StackDepth(); {
		case depth == 0:
			if trailing := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(trailing) > 0 {
				return f.errorAt(advanceTo(int64(len(text)-len(trailing))), "invalid JSON: unexpected text after the closing brace")
			}
			return nil
		case depth > webhook.MaxJSONDepth:
			return f.newDepthError(line)
		}
		tokenLine := advanceTo(decoder.InputOffset())
		if path := strings.Join(slices.Collect(decoder.StackPointer().Tokens()), "."); f.lineByPath[path] == 0 {
			f.lineByPath[path] = tokenLine
		}
	}
}

func (f *File) newDepthError(line int) error {
	return f.errorAt(line, "nested more than %d levels deep", webhook.MaxJSONDepth)
}
