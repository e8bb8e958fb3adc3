package ingest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/webhook"
)

// encoding/json is the oracle for the data of the event.
func FuzzEvent(f *testing.F) {
	for _, seed := range []string{
		`{"workspace_id":"w","type":"a.b","data":{"z":1, "a":1.10,"id":9007199254740993,"u":"a<b>&c","n":"x\u0000y"}}`,
		`{"workspace_id":"w","type":"a.b","resource":{"id":"1","url":"u"},` +
			`"changes":{"a":{"from":1,"to":null}},"ordering_key":"k"}`,
		`{"workspace_id":"w","type":"a.b","id":"evt_0123456789abcdef0123456789abcdef",` +
			`"created_at":"2026-01-01T00:00:00.5-03:00"}`,
		`{"workspace_id":"w","type":"a.b",` +
			`"author":{"kind":"member","id":"m","name":"ñ","via":{"kind":"connected_app","name":"n"}}}`,
		"\ufeff{\"data\":[1],\"data\":{\"\xff\":\"\\ud800\"}}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		isRejected := func(err error) bool {
			if _, isAppError := errors.AsType[*apperror.Error](err); err != nil && !isAppError {
				t.Fatalf("invalid input caused an internal error: %v", err)
			}
			return err != nil
		}
		_, err := admin.ParseBatch(bytes.Join([][]byte{[]byte(`{"events":[`), body, []byte(`]}`)}, nil))
		isRejected(err)
		eventRequest, err := admin.ParseEvent(bytes.Clone(body))
		if isRejected(err) {
			return
		}
		event, err := ingest.BuildEvent(eventRequest, time.Now())
		if isRejected(err) {
			return
		}
		isRejected(ingest.ValidateChanges(event.Changes, &webhook.EventType{ChangeFieldNames: []string{"a"}}))
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &fields); err != nil || !utf8.Valid(body) {
			t.Fatalf("accepted a body that is not UTF-8 JSON: %v", err)
		}
		expected := bytes.NewBufferString("{}")
		if fields["data"] != nil && string(fields["data"]) != "null" {
			expected.Reset()
			_ = json.Compact(expected, fields["data"]) // it has just been parsed
		}
		if !bytes.Equal(event.Data, expected.Bytes()) {
			t.Fatalf("data is %s, expected %s", event.Data, expected)
		}
		for _, text := range []string{
			event.ResourceID, event.ResourceURL, event.OrderingKey, event.IdempotencyKey, event.Author.ID, event.Author.Name,
		} {
			if !webhook.IsStorableText(text) {
				t.Fatalf("accepted %q, which PostgreSQL would reject", text)
			}
		}
	})
}
