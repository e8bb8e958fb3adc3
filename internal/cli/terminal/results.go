package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/strictjson"
)

// PrintResult prints value in JSON mode, and otherwise the formatted line.
func (p *Printer) PrintResult(value any, format string, args ...any) error {
	if p.JSON {
		return p.printJSON(value)
	}
	p.PrintLine(format, args...)
	return p.err
}

func (p *Printer) printJSON(value any) error {
	text, err := strictjson.Marshal(value)
	if err == nil {
		_, err = p.Write(append(text, '\n'))
	}
	return err
}

// PrintRecord prints value with one field per line, or returns err if the request for it failed.
func (p *Printer) PrintRecord(value any, err error) error {
	if err != nil {
		return err
	} else if p.JSON {
		return p.printJSON(value)
	}
	names, cells, err := extractFields(value)
	table := p.newTable()
	for _, name := range names {
		fmt.Fprintf(table, "%s\t%s\n", name, cells[name])
	}
	return cmp.Or(err, table.Flush())
}

// PrintTable prints the columns of each row, selected by JSON field name. In JSON mode it prints entire rows.
func PrintTable[T any](p *Printer, rows iter.Seq2[T, error], columns ...string) error {
	table := p.newTable()
	fmt.Fprintln(table, strings.ToUpper(strings.Join(columns, "\t")))
	for row, err := range rows {
		if err == nil && p.JSON {
			err = p.printJSON(row)
		} else if err == nil {
			err = writeRow(table, row, columns)
		}
		if err != nil {
			return err
		}
	}
	if p.JSON {
		return nil
	}
	return table.Flush()
}

func writeRow(table *tabwriter.Writer, row any, columns []string) error {
	_, cells, err := extractFields(row)
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = Truncate(cells[column], 72)
		if column == "id" || column == "name" { // not truncated, since users copy them into other commands
			values[i] = cells[column]
		}
	}
	fmt.Fprintln(table, strings.Join(values, "\t"))
	return err
}

func (p *Printer) newTable() *tabwriter.Writer { return tabwriter.NewWriter(p, 0, 0, 2, ' ', 0) }

// extractFields returns the names of a value's fields, in order, and each value as sanitized text.
func extractFields(value any) (names []string, cells map[string]string, err error) {
	text, err := strictjson.Marshal(value)
	if err != nil {
		return nil, nil, err
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	cells = map[string]string{}
	for _, err = decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
		var name string
		var field jsontext.Value
		err = cmp.Or(json.UnmarshalDecode(decoder, &name), json.UnmarshalDecode(decoder, &field))
		if err == nil {
			names = append(names, name)
			cells[name] = Sanitize(cmp.Or(formatCell(field), "-"))
		}
	}
	return names, cells, err
}

func formatCell(field jsontext.Value) string {
	var text string
	var list []string
	switch {
	case json.Unmarshal(field, &text) == nil:
		return text
	case json.Unmarshal(field, &list) == nil:
		return strings.Join(list, ", ")
	case string(field) == "{}":
		return ""
	default:
		return string(field)
	}
}
