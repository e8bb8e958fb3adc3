// Package verify checks that a webhook came from Recado, in either format and under any brand.
// It needs only the standard library.
package verify

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The defaults of a [Verifier].
const (
	DefaultTolerance = 5 * time.Minute
	// DefaultMaxBody fits the largest event with its envelope.
	DefaultMaxBody = 2 << 20
)

// Verification errors. Test with [errors.Is]: the returned errors wrap these with details.
var (
	ErrNoSecret    = errors.New("the verifier has no secret")
	ErrNoSignature = errors.New("the request has no signature header")
	ErrMalformed   = errors.New("the signature header is malformed")
	ErrMismatch    = errors.New("no signature matches: the secret is wrong, or the body is not the bytes that were sent")
	// ErrTimestamp is returned only for a signature that does match.
	ErrTimestamp = errors.New("the signature matches, but its time is outside the tolerance")
	ErrTooLarge  = errors.New("the body is too large")
	ErrNotEvent  = errors.New("the signature matches, but the body is not an event")
)

// Verifier checks deliveries. It is safe for concurrent use while its fields do not change.
type Verifier struct {
	// Secrets are exactly as generated or imported, with any whsec_ prefix, and any one may match. Empty ones are
	// ignored, so that an unset variable cannot become a publicly known key.
	Secrets []string
	// Tolerance is the maximum difference between a signature's time and now. Zero is [DefaultTolerance].
	Tolerance time.Duration
	// MaxBody is the maximum size of a request body in bytes. Zero is [DefaultMaxBody].
	MaxBody int64
	// Now replaces [time.Now] if it is set.
	Now func() time.Time
}

// New returns a verifier with the defaults. Pass both secrets during a rotation.
func New(secrets ...string) *Verifier { return &Verifier{Secrets: secrets} }

// Verify checks a delivery's headers and its raw body, and returns its event.
func (v *Verifier) Verify(header http.Header, body []byte) (*Event, error) {
	err := ErrNoSignature
	for _, signature := range findSignatureHeaders(header) {
		err = v.Signature(signature, body)
		if err == nil {
			return parseEvent(body)
		} else if errors.Is(err, ErrTimestamp) {
			break
		}
	}
	return nil, err
}

// findSignatureHeaders returns the values that look like a signature, since the header name may have any brand.
// A subscription's own headers, or a proxy's, may match too.
func findSignatureHeaders(header http.Header) (values []string) {
	const maxCandidates = 4 // each costs one HMAC of the body per secret
	for name, headerValues := range header {
		if strings.HasSuffix(strings.ToLower(name), "-signature") && len(headerValues) > 0 &&
			strings.Contains(headerValues[0], "v1=") {
			values = append(values, headerValues[0])
		}
	}
	slices.Sort(values)
	return values[:min(len(values), maxCandidates)]
}

// Signature checks the value of a signature header, t=<unix seconds>,v1=<hex>, against a body.
func (v *Verifier) Signature(value string, body []byte) error {
	if !slices.ContainsFunc(v.Secrets, func(secret string) bool { return secret != "" }) {
		return ErrNoSecret
	}
	parsed, err := parseSignature(value)
	if err != nil {
		return err
	}
	isSignedWith := func(secret string) bool { return secret != "" && parsed.matches(secret, body) }
	if !slices.ContainsFunc(v.Secrets, isSignedWith) {
		return ErrMismatch
	}
	now := time.Now
	if v.Now != nil {
		now = v.Now
	}
	age := now().Truncate(time.Second).Sub(parsed.signedAt)
	tolerance := cmp.Or(v.Tolerance, DefaultTolerance)
	switch {
	case age > tolerance:
		return fmt.Errorf("%w of %s: it was made %s ago", ErrTimestamp, tolerance, age)
	case age < -tolerance:
		return fmt.Errorf("%w of %s: it is %s ahead of this clock", ErrTimestamp, tolerance, age.Abs())
	default:
		return nil
	}
}

type signature struct {
	timestamp string // as it was signed
	signedAt  time.Time
	digests   [][]byte // one for each active secret of the sender
}

func parseSignature(value string) (signature, error) {
	var s signature
	for part := range strings.SplitSeq(value, ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "t":
			s.timestamp = text
		case "v1":
			if digest, err := hex.DecodeString(text); err == nil && len(digest) == sha256.Size {
				s.digests = append(s.digests, digest)
			}
		}
	}
	seconds, err := strconv.ParseInt(s.timestamp, 10, 64)
	if err != nil {
		return s, fmt.Errorf("%w: it has no t=<unix seconds>", ErrMalformed)
	}
	s.signedAt = time.Unix(seconds, 0)
	if len(s.digests) == 0 {
		return s, fmt.Errorf("%w: it has no v1=<64 hex digits>", ErrMalformed)
	}
	return s, nil
}

func (s signature) matches(secret string, body []byte) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(s.timestamp + "."))
	mac.Write(body)
	expected := mac.Sum(nil)
	return slices.ContainsFunc(s.digests, func(digest []byte) bool { return hmac.Equal(digest, expected) })
}
