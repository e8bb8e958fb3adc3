package webhook

import (
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Event is a fact that the platform published to a workspace. Once accepted it is immutable and shared by goroutines.
type Event struct {
	Workspace      int64
	Seq            int64 // the sequence number: unique and without gaps in the workspace
	ID             uuid.UUID
	Type           string
	Version        int       // of the event type
	AcceptedAt     time.Time // when Recado accepted it
	CreatedAt      time.Time // when it occurred, as shown in the envelope
	ResourceType   string
	ResourceID     string
	ResourceURL    string
	Author         Author
	Changes        []byte         // compact JSON, or nil
	Data           []byte         // compact JSON, or nil if it is not stored
	OmissionReason OmissionReason // why Data is not stored
	Erased         bool
	OrderingKey    string
	IdempotencyKey string
	Digest         []byte // keyed hash of the request, to distinguish a retry from a conflict
	QueuedCount    int    // deliveries queued at acceptance
	PlanCheck      PlanCheck
}

// PlanCheck records whether the workspace's plan included an event's type when the event was accepted.
type PlanCheck int

// The numeric values are stored in the database.
const (
	PlanUnknown PlanCheck = iota // accepted under schema version 1
	PlanIncluded
	PlanExcluded
)

// Author is who caused an event, and through which application (Via). An empty field is unknown.
type Author struct {
	Kind    string
	ID      string
	Name    string
	ViaKind string
	ViaName string
}

// Size estimates the event's memory use in bytes.
func (e *Event) Size() int {
	const overheadBytes = 512
	return overheadBytes + len(e.Data) + len(e.Changes) + len(e.ResourceURL)
}

// EffectiveOrderingKey returns the key by which an ordered subscription sequences the event, or "" if it has none.
func (e *Event) EffectiveOrderingKey() string {
	if e.OrderingKey != "" || e.ResourceID == "" {
		return e.OrderingKey
	}
	return e.ResourceType + ":" + e.ResourceID
}

const objectEventPrefix = "evt_"

// ObjectEventID encodes an event ID as the object format does: evt_ and 32 hex digits.
func ObjectEventID(id uuid.UUID) string { return objectEventPrefix + hex.EncodeToString(id[:]) }

// ParseEventID parses an event ID given as a UUID or as an ObjectEventID.
func ParseEventID(text string) (uuid.UUID, bool) {
	id, err := uuid.Parse(strings.TrimPrefix(strings.TrimSpace(text), objectEventPrefix))
	return id, err == nil
}
