package format

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/recado-dev/recado/internal/webhook"
)

// transportHeaders frame a request or control its connection.
var transportHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host",
	"Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer",
	"Transfer-Encoding", "Upgrade", "User-Agent",
}

// Registry holds the formats that a subscription can choose, with the brand in their header names.
type Registry struct {
	Formats []*Format
}

// NewRegistry returns the formats for a brand. In header names, the brand's letters lose their accents, and each run
// of other non-alphanumeric characters becomes a hyphen.
func NewRegistry(brand string) *Registry {
	brand = string(slices.DeleteFunc([]rune(norm.NFD.String(brand)), unicode.IsMark))
	brand = http.CanonicalHeaderKey(strings.Join(strings.FieldsFunc(brand, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "-"))
	registry := &Registry{}
	for _, f := range []Format{Notice, Object} {
		f.userAgent = brand + "-Webhooks/1"
		f.headers = slices.Concat(f.headers, standardWebhooksHeaders)
		for i, h := range f.headers {
			f.headers[i].name = strings.ReplaceAll(h.name, "{brand}", brand)
		}
		registry.Formats = append(registry.Formats, &f)
	}
	return registry
}

// Lookup returns the named format, or an error for one that this version does not have.
func (r *Registry) Lookup(name webhook.FormatName) (*Format, error) {
	for _, f := range r.Formats {
		if f.Name == name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("unknown format %q", name)
}

// IsReservedHeader reports whether name is set by the sender, so that a subscription may not set it.
func (r *Registry) IsReservedHeader(name string) bool {
	reserved := transportHeaders
	for _, f := range r.Formats {
		reserved = slices.Concat(reserved, f.HeaderNames())
	}
	return slices.ContainsFunc(reserved, func(other string) bool { return strings.EqualFold(other, name) })
}
