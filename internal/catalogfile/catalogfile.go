// Package catalogfile reads a catalog from YAML or JSON, and reports each error with its line number.
package catalogfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/rest"
)

// maxBytes limits the size of a file, before and after its aliases are expanded.
const maxBytes = 16 << 20

// File is a catalog with the line number of each of its fields.
type File struct {
	Catalog rest.CatalogInput

	name       string
	lineByPath map[string]int // keyed like apperror.Issue.Path
}

// Read reads the catalog in a file.
func Read(path string) (*File, error) {
	source, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return decode(path, source)
}

// Parse parses the catalog in data.
func Parse(data []byte) (rest.CatalogInput, error) {
	file, err := decode("catalog", bytes.NewReader(data))
	if err != nil {
		return rest.CatalogInput{}, err
	}
	return file.Catalog, nil
}

func decode(name string, source io.Reader) (*File, error) {
	f := &File{name: name, lineByPath: map[string]int{}}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBytes:
		return nil, f.errorAt(0, "larger than %d MiB", maxBytes>>20)
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, f.errorAt(i+1, "not UTF-8 text; save the file as UTF-8")
		}
	}
	// JSON is nearly YAML, but YAML has no surrogate escapes, and would read a mistyped true as a string.
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = f.indexJSON(text)
	} else {
		text, err = f.convertYAML(text)
	}
	if err == nil {
		err = f.AddLineNumbers(strictjson.Unmarshal(text, &f.Catalog))
	}
	return f, err
}

// AddLineNumbers formats an [apperror.Error] about the catalog with one line per issue: file:line: path: message.
// It returns any other error, and nil, unchanged.
func (f *File) AddLineNumbers(err error) error {
	appErr, ok := errors.AsType[*apperror.Error](err)
	if !ok {
		return err
	}
	var located []error
	for _, issue := range appErr.Issues {
		located = append(located, f.errorAt(f.findLine(issue.Path), "%s", issue))
	}
	return cmp.Or(errors.Join(located...), f.errorAt(0, "%s", appErr.Message)) // no issues: about the whole file
}

// findLine returns the line of a field, or else of its nearest ancestor.
func (f *File) findLine(path string) int {
	for path != "" && f.lineByPath[path] == 0 {
		path = path[:max(0, strings.LastIndexByte(path, '.'))]
	}
	return f.lineByPath[path]
}

// errorAt returns an error prefixed with file:line, or with the file name alone if line is 0.
func (f *File) errorAt(line int, format string, args ...any) error {
	location := f.name
	if line > 0 {
		location = fmt.Sprintf("%s:%d", f.name, line)
	}
	return fmt.Errorf("%s: %s", location, fmt.Sprintf(format, args...))
}
