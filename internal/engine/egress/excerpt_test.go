package egress

import (
	"net/url"
	"strings"
	"testing"
)

func TestExcerptMasksEncodedCredentials(t *testing.T) {
	const token = `a/b+c"d&=`
	masker := newMasker([]string{"", "1", "Bearer " + token})
	echo := "1 Bearer " + token + " " + token + ` a/b+c\"d&= a\/b+c\"d&= a/b+c\"d\u0026= ` + url.QueryEscape(token)
	if actual, expected := buildExcerpt([]byte(echo), masker), "1 *** *** *** *** *** ***"; actual != expected {
		t.Errorf("excerpt = %q, expected %q", actual, expected)
	}
	padding := strings.Repeat("ñ", maxExcerptLength-4)
	if actual := buildExcerpt([]byte(padding+token), masker); actual != padding+"***" {
		t.Errorf("a token across the end of the excerpt leaves %q", actual[len(padding):])
	}
}
