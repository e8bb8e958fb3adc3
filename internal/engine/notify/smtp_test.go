package notify

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseSMTP(t *testing.T) {
	for text, expected := range map[string]string{
		"smtp://u:hidden@mail.example.com":           "mail.example.com 587 implicit=false TLSMandatory",
		"SMTP://u@example.com:p@w@Mail.Example.com/": "mail.example.com 587 implicit=false TLSMandatory",
		"smtp://relay.example.com:25":                "relay.example.com 25 implicit=false TLSOpportunistic",
		"smtp://relay.example.com:25?starttls=off":   "relay.example.com 25 implicit=false NoTLS",
		"smtp://u:hidden@[::1]:1025":                 "::1 1025 implicit=false TLSOpportunistic",
		"smtp://u:hidden@localhost?starttls=off":     "localhost 587 implicit=false NoTLS",
		"smtp://correo.españa.example":               "correo.xn--espaa-rta.example 587",
		"smtps://u:hidden@mail.example.com":          "mail.example.com 465 implicit=true NoTLS",

		"smtp://u:hidden@mail.example.com?starttls=off": "in the clear",
		"smtps://mail.example.com?starttls=off":         "the only option",
		"smtp://mail.example.com?verify=no":             "the only option",
		"smtp://mail.example.com:70000":                 "the port",
		"smtp://u:12/hidden@mail.example.com":           "percent-encoded",
		"smtp://u:12#hidden@mail.example.com":           "percent-encoded",
		"smtp://u:hidden%@mail.example.com":             "percent-encoded",
		"mail.example.com:587":                          "expected smtp://",
		"https://mail.example.com":                      "expected smtp://",
	} {
		server, err := ParseSMTP(" "+text+"\n", nil) // as pasted
		actual := fmt.Sprint(err)
		if err == nil {
			actual = fmt.Sprintf("%s %d implicit=%v %s", server.host, server.port, server.implicitTLS, server.startTLS)
		}
		if !strings.Contains(actual, expected) || strings.Contains(actual, "hidden") {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}
