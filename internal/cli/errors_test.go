package cli

import (
	"strings"
	"testing"

	"github.com/recado-dev/recado/client"
)

func TestNotFoundHintDependsOnServerURLPath(t *testing.T) {
	const urlHint, idHint = "address alone", "check the id"
	for serverURL, expected := range map[string]string{
		"http://127.0.0.1:8080/admin":    urlHint,
		"http://127.0.0.1:8080/api/v1/":  urlHint,
		"http://127.0.0.1:8080":          idHint,
		"http://api":                     idHint,
		"https://example.com/api/recado": idHint, // the prefix of a reverse proxy
	} {
		if hint := getHint(&client.Error{Code: client.ErrNotFound}, serverURL); !strings.Contains(hint, expected) {
			t.Errorf("hint for %q = %q, expected it to contain %q", serverURL, hint, expected)
		}
	}
}
