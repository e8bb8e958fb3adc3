package verify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/verify"
)

func FuzzSignatureHeader(f *testing.F) {
	const secret, timestamp = "whsec_for_fuzzing", "1800000000"
	computeDigest := func(timestamp string, body []byte) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(append([]byte(timestamp+"."), body...))
		return hex.EncodeToString(mac.Sum(nil))
	}
	for _, signedAt := range []string{timestamp, "1799999000", "-9223372036854775808", "9223372036854775807"} {
		f.Add("t="+signedAt+",v1=00, v1="+computeDigest(signedAt, []byte("{}"))+",v0=x", []byte("{}"))
	}
	f.Add("t=,v1=,=,,", []byte{})
	verifier := &verify.Verifier{Secrets: []string{secret}, Now: func() time.Time { return time.Unix(1_800_000_000, 0) }}
	f.Fuzz(func(t *testing.T, header string, body []byte) {
		validDigest := computeDigest(timestamp, body)
		if verifier.Signature(header, body) == nil && !strings.Contains(strings.ToLower(header), validDigest) {
			t.Fatal("accepted without a valid signature")
		}
		withUnknownScheme := "t=" + timestamp + ",v1=" + validDigest + ",v2=" + strings.ReplaceAll(header, ",", "")
		if err := verifier.Signature(withUnknownScheme, body); err != nil {
			t.Fatalf("an unknown scheme invalidates a valid signature: %v", err)
		}
	})
}
