package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

const base64Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// IsAsymmetricKey reports whether secret has the prefix of a Standard Webhooks Ed25519 key, private or public.
func IsAsymmetricKey(secret string) bool {
	secret = strings.TrimSpace(secret)
	return strings.HasPrefix(secret, "whsk_") || strings.HasPrefix(secret, "whpk_")
}

// deriveStandardKeys returns the distinct HMAC keys of secret for the webhook-signature header.
//
// The prefix followed by padded base64, as in every generated secret, has one key. A receiver may have loaded any
// other secret as raw bytes, or with a Svix or Standard Webhooks library, which removes the optional prefix and
// decodes.
func deriveStandardKeys(secret string) [][]byte {
	encoded, hasPrefix := strings.CutPrefix(secret, SecretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if hasPrefix && err == nil {
		return [][]byte{key}
	}
	keys := [][]byte{[]byte(secret)}
	if IsAsymmetricKey(secret) {
		return keys
	}
	return append(keys, decodeLenientBase64(encoded)...)
}

// decodeLenientBase64 returns the distinct, non-empty results of the libraries' base64 decoders.
//
// Those of Python, PHP and Ruby discard characters outside the standard alphabet, including the URL-safe - and _.
// They differ only after padding: Ruby stops at the first "=" that can end a group, Python at a complete padding
// sequence, and PHP never. The stricter decoders agree with PHP on the input that they accept.
func decodeLenientBase64(encoded string) [][]byte {
	var symbols []byte
	var paddingCount, rubyEnd, pythonEnd int
	for _, character := range []byte(encoded) {
		groupLength := len(symbols) % 4
		switch {
		case strings.IndexByte(base64Alphabet, character) >= 0:
			symbols, paddingCount = append(symbols, character), 0
		case character == '=' && groupLength >= 2:
			paddingCount++
			rubyEnd = cmp.Or(rubyEnd, len(symbols))
			if groupLength+paddingCount >= 4 {
				pythonEnd = cmp.Or(pythonEnd, len(symbols))
			}
		}
	}
	var keys [][]byte
	for _, end := range []int{rubyEnd, pythonEnd, len(symbols)} {
		if end%4 == 1 {
			end-- // one symbol is less than a byte
		}
		if end > 0 {
			key, _ := base64.RawStdEncoding.AppendDecode(nil, symbols[:end]) // the alphabet and the length are valid
			keys = append(keys, key)
		}
	}
	return slices.CompactFunc(keys, bytes.Equal)
}
