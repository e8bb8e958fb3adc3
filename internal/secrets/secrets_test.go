package secrets_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/secrets"
)

func TestDecryptRequiresSameKeyLabelAndCiphertext(t *testing.T) {
	key, plaintext := secrets.NewKey(), []byte("a secret")
	cipher := secrets.NewCipher(key)
	ciphertext := cipher.Encrypt(plaintext, "row 1")
	if bytes.Contains(ciphertext, plaintext) || bytes.Equal(ciphertext, cipher.Encrypt(plaintext, "row 1")) {
		t.Error("the ciphertext contains the plaintext or is deterministic")
	}
	decrypted, err := secrets.NewCipher(key).Decrypt(ciphertext, "row 1")
	if err != nil || !bytes.Equal(decrypted, plaintext) {
		t.Errorf("decrypted %q, %v", decrypted, err)
	}

	otherCipher := secrets.NewCipher(secrets.NewKey())
	modified := bytes.Clone(ciphertext)
	modified[len(modified)/2] ^= 1
	for name, decrypt := range map[string]func() ([]byte, error){
		"with another key":   func() ([]byte, error) { return otherCipher.Decrypt(ciphertext, "row 1") },
		"with another label": func() ([]byte, error) { return cipher.Decrypt(ciphertext, "row 2") },
		"modified":           func() ([]byte, error) { return cipher.Decrypt(modified, "row 1") },
		"truncated":          func() ([]byte, error) { return cipher.Decrypt(ciphertext[:3], "row 1") },
	} {
		if _, err := decrypt(); err == nil {
			t.Errorf("Decrypt succeeded: %s", name)
		}
	}
}

func TestParseKey(t *testing.T) {
	key := secrets.NewKey()
	if parsed, err := secrets.ParseKey(" " + strings.ToUpper(key.Hex()) + "\r\n"); err != nil || parsed != key {
		t.Errorf("a key in upper case with white space: %v", err)
	}
	for _, text := range []string{"", key.Hex()[2:], key.Hex() + "00", "z" + key.Hex()[1:]} {
		if _, err := secrets.ParseKey(text); err == nil {
			t.Errorf("%q is accepted as a key", text)
		}
	}
}
