package subscriptions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/webhook"
)

const maxHeaderValueBytes = 4096

// applyDestination sets the URL and the headers. Stored credentials never follow a URL to another origin, or anyone
// who may edit it could have them sent to their own server.
func (s *Service) applyDestination(validator *webhook.Validator, sub *webhook.Subscription, patch Patch) {
	if patch.URL == nil && sub.Key == 0 {
		return
	}
	target, err := egress.ParseURL(*cmp.Or(patch.URL, &sub.URL))
	if err != nil {
		validator.AddError(err)
		return
	}
	isNewOrigin := sub.Key != 0 && target.Origin() != egress.OriginOf(sub.URL)
	switch {
	case target.Password != webhook.Mask:
		sub.Credentials.Password = target.Password
	case isNewOrigin || sub.Credentials.Password == "":
		validator.AddIssue("url", "credentials_required",
			"Enter the URL's password again: a stored one is kept only for the same origin")
	}
	sub.URL = target.MaskedText

	stored := sub.Credentials.Headers
	if patch.Headers != nil {
		if isNewOrigin {
			stored = nil
		}
		sub.Credentials.Headers = s.resolveHeaders(validator, *patch.Headers, stored)
	} else if isNewOrigin && len(stored) > 0 {
		validator.AddIssue("headers", "credentials_required",
			"The URL moves to another origin: enter the headers again, or clear them")
	}
	if findHeaderName(sub.Credentials.Headers, "Authorization") != "" && target.HasUser() {
		validator.AddIssue("headers.Authorization", "reserved_header",
			"The URL has a user, which is sent as this header; keep one of the two")
	}
}

// findHeaderName returns the key of headers that equals name ignoring case, or "".
func findHeaderName(headers map[string]string, name string) string {
	for key := range headers {
		if strings.EqualFold(key, name) {
			return key
		}
	}
	return ""
}

// resolveHeaders validates the requested headers, and returns them with each mask replaced by its stored value.
func (s *Service) resolveHeaders(validator *webhook.Validator, requested, stored map[string]string) map[string]string {
	if len(requested) > webhook.MaxHeaders {
		validator.AddIssue("headers", "too_big", "Must have at most %d headers", webhook.MaxHeaders)
		return nil
	}
	headers := map[string]string{}
	for _, rawName := range slices.Sorted(maps.Keys(requested)) {
		name, value := strings.TrimSpace(rawName), strings.Trim(requested[rawName], " \t")
		path := fmt.Sprintf("headers.%.100s", name)
		switch storedName := findHeaderName(stored, name); {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > webhook.MaxNameLength:
			validator.AddIssue(path, "invalid_header", "Not a valid header name")
		case s.Formats.IsReservedHeader(name):
			validator.AddIssue(path, "reserved_header", "%s is set by the sender and cannot be replaced", name)
		case findHeaderName(headers, name) != "":
			validator.AddIssue(path, "repeated_header", "Given twice")
		case !httpguts.ValidHeaderFieldValue(value):
			validator.AddIssue(path, "invalid_header_value", "Must not contain a newline or another control character")
		case value == "": // also null, which would appear to remove the header
			validator.AddIssue(path, "invalid_header_value", "Must not be empty; leave the header out to remove it")
		case len(value) > maxHeaderValueBytes:
			validator.AddIssue(path, "too_big", "Must be at most %d bytes", maxHeaderValueBytes)
		case value != webhook.Mask:
			headers[name] = value
		case storedName != "":
			headers[storedName] = stored[storedName]
		default:
			validator.AddIssue(path, "credentials_required",
				"Enter the value again: %s keeps only a stored value, for the same origin", webhook.Mask)
		}
	}
	return headers
}
