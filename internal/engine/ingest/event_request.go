package ingest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
)

// EventRequest is an event as submitted, before validation.
type EventRequest struct {
	WorkspaceID    string
	Type           string
	ID             string
	IdempotencyKey string
	OrderingKey    string
	ResourceID     string
	ResourceURL    string
	Data           []byte // JSON
	Changes        []byte // JSON
	CreatedAt      *time.Time
	Author         *webhook.Author
	HasAuthorVia   bool // author.via was given, so its kind is required

	// Defaults for a missing ID and CreatedAt. They are not in the digest, so a duplicate may have different ones.
	DefaultID        uuid.UUID
	DefaultCreatedAt time.Time
	// WrittenAt is when an outbox row was written, on Recado's clock. It is zero for any other event.
	WrittenAt time.Time
	// IsBuiltIn marks an event that Recado itself publishes. Only those may have a built-in type.
	IsBuiltIn bool
}

func isAbsent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// buildEvent runs the validation that needs no catalog, and returns the event without its catalog fields.
func (r *EventRequest) buildEvent(now time.Time) (*webhook.Event, error) {
	event := &webhook.Event{
		ID: r.DefaultID, Type: r.Type, CreatedAt: now, Author: webhook.Author{Kind: webhook.KindSystem},
		Data: r.Data, OrderingKey: r.OrderingKey, IdempotencyKey: r.IdempotencyKey,
		ResourceID: r.ResourceID, ResourceURL: r.ResourceURL,
	}
	var validator webhook.Validator
	validator.Require("workspace_id", r.WorkspaceID != "")
	validator.CheckText("workspace_id", r.WorkspaceID, webhook.MaxNameLength)
	validator.Require("type", r.Type != "")
	validator.CheckText("ordering_key", r.OrderingKey, webhook.MaxNameLength)
	validator.CheckText("idempotency_key", r.IdempotencyKey, webhook.MaxNameLength)

	if isAbsent(r.Data) {
		event.Data = []byte("{}")
	} else if r.Data[0] != '{' {
		validator.AddIssue("data", "invalid_type", "Expected an object")
	}
	if !isAbsent(r.Changes) && string(r.Changes) != "{}" {
		event.Changes = r.Changes
	}
	validator.CheckText("resource.id", r.ResourceID, webhook.MaxNameLength)
	validator.CheckText("resource.url", r.ResourceURL, webhook.MaxURLLength)
	if r.Author != nil {
		event.Author = *r.Author
		validateAuthor(&validator, r.Author, r.HasAuthorVia)
	}
	if r.CreatedAt != nil {
		event.CreatedAt = *r.CreatedAt
	} else if !r.DefaultCreatedAt.IsZero() {
		event.CreatedAt = r.DefaultCreatedAt
	}
	event.CreatedAt = event.CreatedAt.Truncate(time.Millisecond)

	if r.ID != "" {
		id, ok := webhook.ParseEventID(r.ID)
		event.ID = id
		if !ok || event.ID == uuid.Nil { // uuid.Nil is the caller's unset field
			validator.AddIssue("id", "invalid_string", "Expected a UUID other than the nil UUID")
		}
	} else if event.ID == uuid.Nil {
		event.ID = uuid.Must(uuid.NewV7())
	}
	return event, validator.Err()
}

func validateAuthor(validator *webhook.Validator, author *webhook.Author, hasVia bool) {
	validator.CheckEnum("author.kind", author.Kind,
		webhook.KindMember, webhook.KindAPIKey, "ai_agent", webhook.KindSystem, "contact")
	validator.CheckText("author.id", author.ID, webhook.MaxNameLength)
	validator.CheckText("author.name", author.Name, webhook.MaxNameLength)
	if hasVia {
		validator.CheckEnum("author.via.kind", author.ViaKind, "personal_token", "connected_app")
		validator.CheckText("author.via.name", author.ViaName, webhook.MaxNameLength)
	}
}

// validateChanges allows only declared fields with scalar values, which keeps personal data out of changes.
func validateChanges(changes []byte, eventType *webhook.EventType) error {
	if changes == nil {
		return nil
	}
	var fields map[string]struct {
		From json.RawMessage `json:"from"`
		To   json.RawMessage `json:"to"`
	}
	if err := strictjson.Unmarshal(changes, &fields); err != nil {
		return apperror.WithPathPrefix("changes", err)
	}
	var validator webhook.Validator
	validateValue := func(path string, value json.RawMessage) {
		validator.Require(path, len(value) > 0)
		if bytes.IndexAny(value, "{[") == 0 {
			validator.AddIssue(path, "invalid_type", "Expected a string, a number, true, false or null")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(eventType.ChangeFieldNames, name) {
			validator.AddIssue("changes."+name, "unrecognized_keys",
				"%s declares the changes %q, and not %.100q", eventType.Name, eventType.ChangeFieldNames, name)
		}
		validateValue("changes."+name+".from", fields[name].From)
		validateValue("changes."+name+".to", fields[name].To)
	}
	return validator.Err()
}

const digestLength = 16

// computeDigest hashes the submitted content, without the catalog fields, to tell a duplicate from a conflict.
func (r *EventRequest) computeDigest(hasher hash.Hash, event *webhook.Event) []byte {
	var createdAt string
	if r.CreatedAt != nil {
		createdAt = timefmt.FormatTime(*r.CreatedAt)
	}
	author := &event.Author
	metadata := make([]byte, 0, 256)
	for _, text := range [...]string{
		event.Type, event.ResourceID, event.ResourceURL, author.Kind, author.ID, author.Name,
		author.ViaKind, author.ViaName, event.OrderingKey, createdAt, string(event.Changes),
	} {
		metadata = append(binary.AppendUvarint(metadata, uint64(len(text))), text...)
	}
	hasher.Reset()
	hasher.Write(metadata)
	hasher.Write(event.Data)
	return hasher.Sum(nil)[:digestLength]
}
