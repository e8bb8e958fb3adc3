package service

import (
	"errors"
	"testing"

	"github.com/recado-dev/recado/internal/webhook"
)

func FuzzCursor(f *testing.F) {
	for _, seed := range []string{
		EncodeCursor("log", 42), EncodeCursor("log", -1), EncodeCursor("log", "a\x00"), EncodeCursor("audit", "1"),
		"=", "ñ/1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		query := PageQuery{Cursor: text}
		position, err := query.DecodeCursor("log")
		if !webhook.IsStorableText(position) || err != nil && !errors.Is(err, ErrInvalidCursor) {
			t.Fatalf("position %q, error %v", position, err)
		}
		number, err := query.DecodeDescendingCursor("log")
		if number < 0 || err != nil && !errors.Is(err, ErrInvalidCursor) {
			t.Fatalf("number %d, error %v", number, err)
		}
		if text == "" || !webhook.IsStorableText(text) {
			return
		}
		encoded := PageQuery{Cursor: EncodeCursor("log", text)}
		if position, err := encoded.DecodeCursor("log"); position != text {
			t.Fatalf("decoded as %q: %v", position, err)
		}
		if _, err := encoded.DecodeCursor("audit"); err == nil {
			t.Fatal("another list accepts the cursor")
		}
	})
}
