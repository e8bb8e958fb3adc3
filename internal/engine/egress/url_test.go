package egress

import (
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for _, test := range []struct{ entered, stored, origin, password string }{
		{" HTTPS://Example.test:443/Hook\n", "https://Example.test:443/Hook", "https://example.test", ""},
		{"http://example.test:80?a=b", "http://example.test:80?a=b", "http://example.test", ""},
		{"http://example.test:443", "http://example.test:443", "http://example.test:443", ""},
		{"https://ñandú.test./", "https://ñandú.test./", "https://xn--and-6ma2c.test.", ""},
		{"https://ab--c_d.test/a@b", "https://ab--c_d.test/a@b", "https://ab--c_d.test", ""},
		{"https://[::1]:8443/", "https://[::1]:8443/", "https://[::1]:8443", ""},
		{"https://[::1]/", "https://[::1]/", "https://[::1]", ""},
		{"https://u:p%40w@example.test/", "https://u:***@example.test/", "https://example.test", "p@w"},
		{"https://u:p@ñ:w@example.test/", "https://u:***@example.test/", "https://example.test", "p@ñ:w"},
		{"https://u:p[w]@example.test/", "https://u:***@example.test/", "https://example.test", "p[w]"},
	} {
		parsed, err := ParseURL(test.entered)
		if err != nil {
			t.Errorf("%q: %v", test.entered, err)
		} else if parsed.MaskedText != test.stored || parsed.Origin() != test.origin ||
			parsed.Password != test.password || OriginOf(parsed.MaskedText) != test.origin {
			t.Errorf("%q gives %q, %q and %q; expected %+v",
				test.entered, parsed.MaskedText, parsed.Origin(), parsed.Password, test)
		}
	}
}

func TestParseURLErrorNamesCauseAndOmitsPassword(t *testing.T) {
	for entered, cause := range map[string]string{
		"":                              "must start with https://",
		"ftp://example.test":            "must start with https://",
		"https://":                      "not a host name",
		"https:///hook":                 "not a host name",
		"https://a..test":               "not a host name",
		"https://a,b.test":              "not a host name",
		"https://example.test:0":        "port",
		"https://example.test:65536":    "port",
		"https://example.test/a\tb":     "space",
		"https://example.test/a\u00a0b": "space",
		"https://example.test/100%":     "%25",
		"https://example.test/#":        "fragment",
		"https://u:zq/w@example.test/":  "%2F",
		"https://u:%zq@example.test/":   "%25",
		"https://example.test/" + strings.Repeat("a", 2028): "at most 2048",
	} {
		_, err := ParseURL(entered)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "zq") {
			t.Errorf("%.60q: %v, expected an error with %q", entered, err, cause)
		}
	}
}
