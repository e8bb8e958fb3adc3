package format

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"
)

// SecretPrefix starts every generated signing secret.
const SecretPrefix = "whsec_"

// SignatureTolerance is the maximum age of a signature that a receiver should accept.
const SignatureTolerance = 300 * time.Second

// standardWebhooksHeaders are sent in every format.
var standardWebhooksHeaders = []header{
	{"webhook-id", getEventID},
	{"webhook-timestamp", getTimestamp},
	{"webhook-signature", signStandardWebhooks},
}

// signTimestamped returns t=<timestamp>,v1=<hex>, with a v1 for each active secret. The newest comes first, so that
// a verifier which reads only the last v1 keeps matching its old secret after a rotation.
func signTimestamped(r *request) string {
	value := append(append(make([]byte, 0, 96), "t="...), r.timestamp...)
	for _, secret := range r.Secrets {
		if secret.IsActive(r.signedAt) {
			value = hex.AppendEncode(append(value, ",v1="...), computeHMAC([]byte(secret.Value), r.timestamp+".", r.body))
		}
	}
	return string(value)
}

// signStandardWebhooks returns a space-separated v1,<base64> for each key of each active secret.
func signStandardWebhooks(r *request) string {
	value := make([]byte, 0, 48)
	for _, secret := range r.Secrets {
		if !secret.IsActive(r.signedAt) {
			continue
		}
		for _, key := range deriveStandardKeys(secret.Value) {
			signature := computeHMAC(key, r.eventID+"."+r.timestamp+".", r.body)
			value = base64.StdEncoding.AppendEncode(append(value, " v1,"...), signature)
		}
	}
	return strings.TrimPrefix(string(value), " ")
}

func computeHMAC(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}
