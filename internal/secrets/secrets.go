// Package secrets encrypts secrets at rest, and generates and hashes tokens.
//
// Secrets are encrypted with one random data key, which is stored encrypted with the operator's master key.
// Changing the master key therefore rewrites one value, atomically for all nodes.
package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"strings"
)

// Key is a 256-bit key.
type Key [32]byte

// NewKey returns a random key.
func NewKey() (key Key) {
	rand.Read(key[:])
	return key
}

// ParseKey parses 64 hex digits.
func ParseKey(text string) (Key, error) {
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != len(Key{}) {
		return Key{}, errors.New("expected 64 hex digits, as made by: openssl rand -hex 32")
	}
	return Key(raw), nil
}

// Hex returns the key as 64 hex digits.
func (k Key) Hex() string { return hex.EncodeToString(k[:]) }

// Cipher encrypts (AES-256-GCM) and hashes (HMAC-SHA256) values with subkeys of one key.
type Cipher struct {
	aead      cipher.AEAD
	digestKey []byte
}

// NewCipher derives the subkeys from key. Changing a purpose string would make stored values unreadable.
func NewCipher(key Key) *Cipher {
	deriveKey := func(purpose string) []byte { return must(hkdf.Key(sha256.New, key[:], nil, purpose, len(key))) }
	return &Cipher{
		aead:      must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(deriveKey("seal"))))),
		digestKey: deriveKey("digest"),
	}
}

// must is for constructors that fail only on a wrong key length.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encrypt encrypts plaintext. label is authenticated, so the ciphertext cannot be moved to another row.
func (c *Cipher) Encrypt(plaintext []byte, label string) []byte {
	return c.aead.Seal(nil, nil, plaintext, []byte(label)) // this AEAD generates a random nonce
}

// Decrypt is the inverse of Encrypt. It fails if the key or label differs, or if ciphertext was modified.
func (c *Cipher) Decrypt(ciphertext []byte, label string) ([]byte, error) {
	return c.aead.Open(nil, nil, ciphertext, []byte(label))
}

// NewDigest returns a keyed hash, so that a reader of the database cannot test guesses of the hashed input.
func (c *Cipher) NewDigest() hash.Hash { return hmac.New(sha256.New, c.digestKey) }

// NewToken returns prefix and 64 random hex digits.
func NewToken(prefix string) string { return prefix + NewKey().Hex() }

// HashToken returns the stored form of a token. Tokens are random, so the hash need not be slow.
func HashToken(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}
