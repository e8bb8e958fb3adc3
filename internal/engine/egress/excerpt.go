package egress

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/recado-dev/recado/internal/webhook"
)

const (
	maxExcerptLength = 500 // in characters
	// maxDrainBytes limits how much of a body is read. A body that is read to its end lets the connection be reused.
	maxDrainBytes = 64 << 10
	// Masking a shorter value would corrupt most excerpts and protect no secret.
	minMaskLength = 4
)

// buildExcerpt returns the start of a response body as storable text, with credentials masked.
func buildExcerpt(raw []byte, masker *strings.Replacer) string {
	if masker == nil {
		return sanitizeText(string(raw[:min(len(raw), maxExcerptLength*utf8.UTFMax)]))
	}
	return sanitizeText(masker.Replace(string(raw)))
}

// userinfoPattern matches a URL up to the end of its userinfo. url.Parse rejects many Location values that are useful.
var userinfoPattern = regexp.MustCompile(`^((?:[^/]*:)?//)[^/]*@`)

// redactLocation returns a Location header without userinfo, query, fragment and masked values.
func redactLocation(location string, masker *strings.Replacer) string {
	if masker != nil { // first, because truncation at a ? inside a secret would leave its prefix
		location = masker.Replace(location)
	}
	if end := strings.IndexAny(location, "?#"); end >= 0 {
		location = location[:end]
	}
	return sanitizeText(userinfoPattern.ReplaceAllString(location, "$1"))
}

// sanitizeText truncates text to maxExcerptLength and replaces NUL and invalid UTF-8, so both databases can store it.
func sanitizeText(text string) string {
	var sanitized strings.Builder
	length := 0
	for _, r := range text { // an invalid byte decodes as the replacement character
		length++
		if length > maxExcerptLength {
			break
		}
		sanitized.WriteRune(cmp.Or(r, utf8.RuneError))
	}
	return sanitized.String()
}

// newMasker returns a replacer that masks secrets in each encoding that a receiver may echo, or nil if there are none.
func newMasker(secrets []string) *strings.Replacer {
	var encodings []string
	for _, secret := range secrets {
		_, token, _ := strings.Cut(secret, " ") // what follows Bearer or Basic
		for _, value := range []string{secret, token} {
			if len(value) >= minMaskLength {
				encodings = append(encodings, value, url.QueryEscape(value), url.PathEscape(value))
				htmlSafe, _ := json.Marshal(value) // cannot fail for a string; escapes <, > and &
				for _, quoted := range []string{strconv.Quote(value), string(htmlSafe)} {
					quoted = quoted[1 : len(quoted)-1]
					encodings = append(encodings, quoted, strings.ReplaceAll(quoted, "/", `\/`))
				}
			}
		}
	}
	if len(encodings) == 0 {
		return nil
	}
	slices.SortFunc(encodings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, encoding := range encodings {
		pairs = append(pairs, encoding, webhook.Mask)
	}
	return strings.NewReplacer(pairs...)
}
