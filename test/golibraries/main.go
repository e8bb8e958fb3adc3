// Golibraries is test/node/verify-deliveries.js for Go libraries, with the same input and output.
// It is a module of its own to keep stripe-go out of Recado's go.mod.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stripe/stripe-go/v85/webhook"
)

type delivery struct {
	Body      string            `json:"body"`
	Headers   map[string]string `json:"headers"`
	Signature string            `json:"signature"`
	Secret    string            `json:"secret"`
}

func main() {
	var deliveries []delivery
	if err := json.NewDecoder(os.Stdin).Decode(&deliveries); err != nil {
		log.Fatalf("decode standard input: %v", err)
	}
	for _, d := range deliveries {
		body, signature, secret, headers := []byte(d.Body), d.Signature, d.Secret, http.Header{}
		for name, value := range d.Headers {
			headers.Set(name, value)
		}
		results := map[string]string{
			"stripe-go":           formatResult(webhook.ValidatePayload(body, signature, secret)),
			"Go standardwebhooks": formatResult(verifyStandardSignature(body, headers, secret)),
		}
		if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
			log.Fatalf("write results: %v", err)
		}
	}
}

func verifyStandardSignature(body []byte, headers http.Header, secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(body, headers)
}

func formatResult(err error) string {
	switch {
	case err == nil:
		return "accepted"
	case errors.Is(err, webhook.ErrNoValidSignature), errors.Is(err, standardwebhooks.ErrNoMatchingSignature):
		return "rejected"
	default:
		return err.Error()
	}
}
