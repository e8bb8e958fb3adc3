package webhook

import (
	"crypto/subtle"
	"slices"
	"time"
)

// Secret is a signing secret. The newest has no ExpiresAt. Imported means that a user supplied Value.
type Secret struct {
	Value     string    `json:"value"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Imported  bool      `json:"imported,omitzero"`
}

const maxActiveSecrets = 3

// IsActive reports whether the secret has not expired at now.
func (s Secret) IsActive(now time.Time) bool { return s.ExpiresAt.IsZero() || now.Before(s.ExpiresAt) }

// Hint returns the prefix of the secret that any reader may see.
func (s Secret) Hint() string {
	characters := []rune(s.Value)
	length := 9
	if s.Imported {
		length = min(length, len(characters)/4)
	}
	return string(characters[:length])
}

// MatchesHintOrValue reports whether text is the secret's hint or its full value, the two forms that responses have.
func (s Secret) MatchesHintOrValue(text string) bool {
	return text == s.Hint() || subtle.ConstantTimeCompare([]byte(text), []byte(s.Value)) == 1
}

// RotateSecrets prepends a new secret. The replaced one expires after overlap, and older ones keep their expiry; with
// no overlap, all are dropped. Beyond maxActiveSecrets, the oldest is dropped.
func RotateSecrets(secrets []Secret, value string, overlap time.Duration, now time.Time) []Secret {
	rotated := []Secret{{Value: value}}
	if overlap > 0 {
		rotated = append(rotated, secrets...)
		rotated[1].ExpiresAt = now.Add(overlap)
		rotated = slices.DeleteFunc(rotated, func(s Secret) bool { return !s.IsActive(now) })
	}
	return rotated[:min(len(rotated), maxActiveSecrets)]
}
