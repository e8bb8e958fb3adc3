package verify_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/verify"
)

const (
	secret = "whsec_current"
	data   = `{"z":1.10,"id":9007199254740993,"u":"a<b>"}`
)

var signedAt = time.Unix(1790036189, 0)

// buildDelivery returns a request as the server builds it.
func buildDelivery(
	name webhook.FormatName, omissionReason webhook.OmissionReason, secrets ...string,
) (http.Header, []byte) {
	message := format.Message{AttemptNumber: 1, Envelope: format.Envelope{
		OmissionReason: omissionReason, Workspace: &webhook.Workspace{ID: "acme", Livemode: true},
		Event: &webhook.Event{
			ID: uuid.Max, Type: "lead.created", CreatedAt: signedAt, Data: []byte(data),
			Author: webhook.Author{Kind: "system"},
		},
	}}
	for _, value := range secrets {
		message.Secrets = append(message.Secrets, webhook.Secret{Value: value})
	}
	wireFormat, _ := format.NewRegistry("Acme Cloud").Lookup(name)
	return wireFormat.BuildRequest(message, signedAt)
}

func newVerifier(age time.Duration, secrets ...string) *verify.Verifier {
	return &verify.Verifier{Secrets: secrets, Now: func() time.Time { return signedAt.Add(age) }}
}

func TestVerifyReturnsSameEventForBothFormats(t *testing.T) {
	for format, id := range map[webhook.FormatName]string{
		webhook.FormatNotice: uuid.Max.String(),
		webhook.FormatObject: "evt_" + strings.Repeat("f", 32),
	} {
		event, err := newVerifier(0, secret).Verify(buildDelivery(format, "", secret))
		if err != nil {
			t.Fatal(err)
		}
		if event.ID != id || event.Type != "lead.created" || event.WorkspaceID != "acme" || !event.Livemode ||
			!event.CreatedAt.Equal(signedAt) || string(event.Data) != data ||
			(event.Object != nil) != (format == webhook.FormatObject) || (event.Notice == nil) == (event.Object == nil) {
			t.Errorf("%s: %+v", format, event)
		}
		event, err = newVerifier(0, secret).Verify(buildDelivery(format, "sensitive", secret))
		if err != nil || event.Data != nil || event.DataOmitted != "sensitive" {
			t.Errorf("%s without data: %+v, %v", format, event, err)
		}
	}
}

func TestSignatureChecksDigestAndTimestamp(t *testing.T) {
	sign := func(secrets ...string) string {
		header, _ := buildDelivery(webhook.FormatNotice, "", secrets...)
		return header.Get("X-Webhook-Signature")
	}
	_, body := buildDelivery(webhook.FormatNotice, "", secret)
	valid := sign(secret)
	for _, test := range []struct {
		name      string
		verifier  *verify.Verifier
		signature string
		expected  error
	}{
		{"the first of two signatures", newVerifier(0, secret), sign(secret, "old"), nil},
		{"the last of three", newVerifier(0, secret), sign("newest", "newer", secret), nil},
		{"the second of two secrets", newVerifier(0, "other", secret), valid, nil},
		{"spaces and an unknown scheme", newVerifier(0, secret), " v0=1, v1=zz, " + strings.ReplaceAll(valid, ",", ", "),
			nil},
		{"at the edge of the tolerance", newVerifier(5*time.Minute+time.Second/2, secret), valid, nil},
		{"too old", newVerifier(301*time.Second, secret), valid, verify.ErrTimestamp},
		{"from the future", newVerifier(-301*time.Second, secret), valid, verify.ErrTimestamp},
		{"old and wrong", newVerifier(time.Hour, "other"), valid, verify.ErrMismatch},
		{"a changed timestamp", newVerifier(0, secret), strings.Replace(valid, "t=1790036189", "t=1790036190", 1),
			verify.ErrMismatch},
		{"a second timestamp", newVerifier(time.Hour, secret), valid + ",t=1790039789", verify.ErrMismatch},
		{"an empty secret", newVerifier(0, ""), sign(""), verify.ErrNoSecret},
		{"an empty secret beside another", newVerifier(0, "", secret), sign(""), verify.ErrMismatch},
		{"truncated", newVerifier(0, secret), valid[:len(valid)-2], verify.ErrMalformed},
		{"another scheme's header", newVerifier(0, secret), "v1,bm90IG91ciBzY2hlbWU=", verify.ErrMalformed},
	} {
		if err := test.verifier.Signature(test.signature, body); !errors.Is(err, test.expected) {
			t.Errorf("%s: %v, expected %v", test.name, err, test.expected)
		}
	}
}

func TestMiddlewarePassesOnlyVerifiedRequests(t *testing.T) {
	header, body := buildDelivery(webhook.FormatObject, "", secret)
	withProxySignature := header.Clone()
	withProxySignature.Set("Proxy-Signature", "t=1,v1="+strings.Repeat("0", 64))
	limitedVerifier := newVerifier(0, secret)
	limitedVerifier.MaxBody = int64(len(body) - 1)
	for _, test := range []struct {
		name         string
		verifier     *verify.Verifier
		header       http.Header
		body         string
		status       int
		responseBody string
	}{
		{"valid", newVerifier(0, secret), header, string(body), 200, "lead.created " + string(body)},
		{"proxy signature", newVerifier(0, secret), withProxySignature, string(body), 200, "lead.created"},
		{"a changed body", newVerifier(0, secret), header, strings.Replace(string(body), "1.10", "1.1", 1), 400,
			"no signature matches"},
		{"a replay", newVerifier(time.Hour, secret), withProxySignature, string(body), 400, "made 1h0m0s ago"},
		{"unsigned", newVerifier(0, secret), http.Header{}, string(body), 400, "no signature header"},
		{"too large", limitedVerifier, header, string(body), 413, "too large"},
		{"an unset variable", verify.New(""), header, string(body), 500, "no secret"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(test.body))
		response := httptest.NewRecorder()
		request.Header = test.header
		test.verifier.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(w, io.MultiReader(strings.NewReader(verify.EventFrom(r.Context()).Type+" "), r.Body))
		})).ServeHTTP(response, request)
		if response.Code != test.status || !strings.Contains(response.Body.String(), test.responseBody) {
			t.Errorf("%s: %d %s", test.name, response.Code, response.Body)
		}
	}
}
