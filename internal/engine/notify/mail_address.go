package notify

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// EncodeMailDomain returns address with its domain IDNA-encoded. A local part has no ASCII form, and is kept.
func EncodeMailDomain(address string) (string, error) {
	domainStart := strings.LastIndex(address, "@") + 1
	domain, err := encodeDomain(address[domainStart:])
	return address[:domainStart] + domain, err
}

func encodeDomain(domain string) (string, error) {
	if !hasNonASCII(domain) {
		return domain, nil // it may be an IP address, or a name that IDNA does not allow
	}
	encoded, err := idna.Lookup.ToASCII(domain)
	if err != nil {
		return "", fmt.Errorf("encode the domain %q: %w", domain, err)
	}
	return encoded, nil
}

func hasNonASCII(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
