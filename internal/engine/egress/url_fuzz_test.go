package egress

import (
	"net/url"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// A URL is validated as entered and requested from its stored text, so both must give the same request.
// Nothing is dialled.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{
		" HTTPS://Example.com./a//b?sp=%2Fa&b=1\n", "https://u:p%40w@ñ_x.example:8443/ñ", "http://[::1]:80?",
		"https://a.example\\@b.example/", "https://:@x.example:/%zz#",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entered, err := ParseURL(text)
		if err != nil {
			if apperror.CodeOf(err) != apperror.CodeValidation {
				t.Fatalf("bad input is an internal error: %v", err)
			}
			return
		}
		stored, err := ParseURL(entered.MaskedText)
		if err != nil || !webhook.IsStorableText(entered.MaskedText) {
			t.Fatalf("the stored text %q cannot be used: %v", entered.MaskedText, err)
		}
		sent := entered.request.String()
		if stored.request.String() != sent || stored.MaskedText != entered.MaskedText {
			t.Fatalf("the entered URL requests %s, the stored one %s", sent, stored.request)
		}
		if entered.Password != "" && stored.Password != webhook.Mask {
			t.Fatalf("the stored text %q shows its password", entered.MaskedText)
		}
		if strings.ContainsFunc(sent, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q is invalid in a request line", sent)
		}
		origin, err := url.Parse(entered.Origin())
		if err != nil || origin.Hostname() != entered.request.Hostname() ||
			origin.User != nil || origin.Path+origin.RawQuery != "" {
			t.Fatalf("the origin of %s is %s: %v", sent, entered.Origin(), err)
		}
	})
}
