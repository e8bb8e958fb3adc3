package verify_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/recado-dev/recado/verify"
)

// A captured delivery. The signature was computed with openssl dgst -sha256 -hmac whsec_example.
const (
	capturedBody = `{"id":"0199a1b2-7c3d-7e4f-8a5b-6c7d8e9f0a1b","type":"contact.created",` +
		`"tenant_id":"acme","data":{"name":"Example"}}`
	capturedSignature = "t=1790036189,v1=7a82e10ec152b4aaaa4eb890449a8d36942dfc4bc49c52bd47564004f50c3ea2"
)

func ExampleVerifier_Middleware() {
	verifier := verify.New("whsec_example")
	verifier.Now = func() time.Time { return time.Unix(1790036190, 0) } // only because the delivery is a captured one
	handler := verifier.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		event := verify.EventFrom(r.Context())
		fmt.Println(event.Type, string(event.Data))
	}))

	request := httptest.NewRequest(http.MethodPost, "/webhooks", strings.NewReader(capturedBody))
	request.Header.Set("X-Webhook-Signature", capturedSignature)
	handler.ServeHTTP(httptest.NewRecorder(), request)
	// Output: contact.created {"name":"Example"}
}

func ExampleVerifier_Signature() {
	fmt.Println(verify.New("whsec_another").Signature(capturedSignature, []byte(capturedBody)))
	// Output: no signature matches: the secret is wrong, or the body is not the bytes that were sent
}
