package terminal

import (
	"errors"
	"strings"
	"testing"
)

func TestPrinterEscapesControlCharacters(t *testing.T) {
	const untrusted, escaped = "ñ\x1b[2J\r\n\t\u009b\u202e", `ñ\x1b[2J\r\n\t\u009b\u202e`
	var text strings.Builder
	p := New(&text)
	p.useColor = true
	row := struct {
		Text string   `json:"text"`
		List []string `json:"list"`
		None *int     `json:"none"`
	}{untrusted, []string{"a", "b"}, nil}

	p.PrintLine("%s %s %s", untrusted, errors.New(untrusted), Failure(untrusted))
	rows := func(yield func(any, error) bool) { yield(row, nil) }
	err := errors.Join(p.PrintRecord(row, nil), PrintTable(p, rows, "none", "text"))
	expected := escaped + " " + escaped + " \x1b[31m" + escaped + "\x1b[0m\n" +
		"text  " + escaped + "\nlist  a, b\nnone  -\n" +
		"NONE  TEXT\n-     " + escaped + "\n"
	if err != nil || text.String() != expected {
		t.Errorf("printed %q, %v\nexpected %q", text.String(), err, expected)
	}
}
