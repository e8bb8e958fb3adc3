package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/webhook"
)

// URL is a receiver's URL with valid syntax. Client.ValidateDestination checks its addresses.
type URL struct {
	// MaskedText is the URL as entered, with its password masked. This form is stored and shown.
	MaskedText string
	// Password is the unescaped password.
	Password string

	user    *url.Userinfo
	request *url.URL // ASCII only, without the user
}

// hostnameProfile is idna.Lookup, except that it allows the underscores and hyphens that real hosts have.
var hostnameProfile = idna.New(idna.MapForLookup(), idna.BidiRule(),
	idna.StrictDomainName(false), idna.CheckHyphens(false), idna.VerifyDNSLength(true))

// ParseURL parses a URL as users enter it. If text is invalid, the error is a validation error on the field url.
func ParseURL(text string) (*URL, error) {
	newInvalidError := func(format string, args ...any) (*URL, error) {
		return nil, apperror.InvalidField("url", "invalid_url", format, args...)
	}
	text = strings.TrimSpace(text)
	scheme, afterScheme, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case utf8.RuneCountInString(text) > webhook.MaxURLLength:
		return nil, apperror.InvalidField("url", "too_big", "Must be at most %d characters", webhook.MaxURLLength)
	case scheme != "https" && scheme != "http":
		return newInvalidError("URL must start with https://")
	case !utf8.ValidString(text) ||
		strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return newInvalidError("URL must not contain a space or a control character; write a space as %%20")
	case strings.Contains(text, "#"):
		return newInvalidError("URL must not have a fragment (#), which is never sent")
	}

	authority, resource := afterScheme, ""
	if end := strings.IndexAny(afterScheme, "/?"); end >= 0 {
		authority, resource = afterScheme[:end], afterScheme[end:]
	}
	userinfo, host := "", authority
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		userinfo, host = authority[:at+1], authority[at+1:]
	}
	request, err := url.Parse(scheme + "://" + escapeUnsafe(userinfo, "[]") + host + escapeUnsafe(resource, ""))
	// The errors of net/url quote the invalid part, which may be a password.
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return newInvalidError("A %% in a URL must start an escape; write the sign itself as %%25")
	} else if err != nil {
		return newInvalidError("URL has an invalid host or port. In a password, write / as %%2F and ? as %%3F")
	}
	request.Host, err = toASCIIHost(request)
	if err != nil {
		return newInvalidError("Invalid URL: %v", err)
	}

	parsed := &URL{user: request.User, request: request}
	parsed.Password, _ = request.User.Password()
	if parsed.Password != "" {
		name, _, _ := strings.Cut(userinfo, ":")
		userinfo = name + ":" + webhook.Mask + "@"
	}
	request.User = nil
	parsed.MaskedText = scheme + "://" + userinfo + host + resource
	return parsed, nil
}

// escapeUnsafe escapes only the bytes that are invalid in a request line, and those in extraBytes. Given any such byte,
// net/url would re-encode the whole path and turn a %2F into a slash.
func escapeUnsafe(text, extraBytes string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c >= utf8.RuneSelf || strings.IndexByte("\"<>\\^`{|}"+extraBytes, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// toASCIIHost validates u's host and port, and returns them with the host name in Punycode.
func toASCIIHost(u *url.URL) (string, error) {
	host, port := u.Hostname(), u.Port()
	if number, err := strconv.ParseUint(port, 10, 16); port != "" && (err != nil || number == 0) {
		return "", errors.New("the port must be between 1 and 65535")
	}
	if _, err := netip.ParseAddr(host); err != nil {
		name, isRooted := strings.CutSuffix(host, ".")
		ascii, err := hostnameProfile.ToASCII(name)
		if err != nil || strings.Trim(ascii, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			return "", fmt.Errorf("%q is not a host name", host)
		}
		host = ascii
		if isRooted {
			host += "."
		}
	}
	return strings.TrimSuffix(net.JoinHostPort(host, port), ":"), nil
}

// Origin returns the scheme, host and port, which are the only parts that may appear in a log or an email.
func (u *URL) Origin() string {
	return u.request.Scheme + "://" + u.formatHost()
}

// formatHost returns the host, with the port unless it is the scheme's default.
func (u *URL) formatHost() string { return strings.TrimSuffix(u.request.Host, ":"+u.defaultPort()) }

func (u *URL) defaultPort() string {
	if u.isHTTPS() {
		return "443"
	}
	return "80"
}

// HasUser reports whether requests to the URL carry Basic authentication.
func (u *URL) HasUser() bool { return u.user != nil }

func (u *URL) isHTTPS() bool { return u.request.Scheme == "https" }

// OriginOf returns the origin of a stored URL, or "" if it is invalid.
func OriginOf(text string) string {
	parsed, err := ParseURL(text)
	if err != nil {
		return ""
	}
	return parsed.Origin()
}
