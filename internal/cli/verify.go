package cli

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/rest"
	"github.com/recado-dev/recado/verify"
)

type verifyCommand struct {
	outputFlags
	Body      string        `arg:"" optional:"" default:"-" help:"A file with the raw request body. Default: standard input."`
	Signature string        `required:"" placeholder:"t=...,v1=..." help:"The signature header, with or without its name."`
	Secret    string        `env:"RECADO_SECRET" secret:"" help:"The subscription's complete secret."`
	Tolerance rest.Duration `placeholder:"DURATION" help:"Also reject a signature older than this, as a receiver does at 5m."`
}

func (*verifyCommand) Help() string {
	return `It needs no server, and exits 1 unless the signature is valid. Example:

	recado verify body.json --secret whsec_... --signature 't=1790036189,v1=5257a869...'`
}

type verifyResult struct {
	Valid  bool   `json:"valid"`
	Reason string `json:"reason,omitzero"`
}

func (c *verifyCommand) Run(out *terminal.Printer) error {
	if c.Secret == "" {
		return newUsageError("no secret: give --secret, or set RECADO_SECRET or RECADO_SECRET_FILE")
	}
	body, err := readInput(c.Body)
	if err != nil {
		return err
	}
	if _, value, hasName := strings.Cut(c.Signature, ":"); hasName {
		c.Signature = value
	}
	err = c.verifySignature(c.Secret, body)
	if errors.Is(err, verify.ErrMismatch) {
		err = c.diagnoseMismatch(body)
	} else if errors.Is(err, verify.ErrMalformed) {
		err = fmt.Errorf("%w; give X-Webhook-Signature, or in the object format the brand's -Signature", err)
	}
	if err == nil {
		return out.PrintResult(verifyResult{Valid: true}, "%s", terminal.Success("The signature is valid."))
	} else if out.JSON {
		return errors.Join(err, out.PrintResult(verifyResult{Reason: err.Error()}, ""))
	}
	return err
}

func (c *verifyCommand) verifySignature(secret string, body []byte) error {
	verifier := verify.Verifier{Secrets: []string{secret}, Tolerance: time.Duration(c.Tolerance)}
	if c.Tolerance == 0 {
		verifier.Tolerance = math.MaxInt64 // a captured request may have any age
	}
	return verifier.Signature(c.Signature, body)
}

// diagnoseMismatch corrects each common mistake in turn, and reports the first whose correction matches.
func (c *verifyCommand) diagnoseMismatch(body []byte) error {
	trimmed := bytes.TrimSpace(strictjson.TrimBOM(body))
	compact := jsontext.Value(bytes.Clone(trimmed))
	_ = compact.Compact() // invalid JSON is left unchanged
	secret := strings.Trim(c.Secret, " \t\r\n\"'")
	for _, candidate := range []struct {
		secret    string
		body      []byte
		diagnosis string
	}{
		{c.Secret, trimmed,
			"the body gained a final newline or other padding when it was saved; without that, the signature matches"},
		{c.Secret, compact, "the body was reformatted; compacted, it matches. Verify the raw bytes before parsing them"},
		{secret, compact, "the secret has spaces or quotes around it; without them, the signature matches"},
		{format.SecretPrefix + secret, compact,
			"the secret lacks its whsec_ prefix, which is part of the key; with it, the signature matches"},
		{strings.TrimPrefix(secret, format.SecretPrefix), compact,
			"the secret was imported without the whsec_ prefix; without it, the signature matches"},
	} {
		if !errors.Is(c.verifySignature(candidate.secret, candidate.body), verify.ErrMismatch) {
			return errors.New(candidate.diagnosis)
		}
	}
	if len(secret) < 16 {
		return errors.New("the secret is truncated; the full secret is shown only at creation and rotation")
	}
	return verify.ErrMismatch
}
