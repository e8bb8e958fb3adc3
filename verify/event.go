package verify

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/recado-dev/recado/rest"
)

// Event is a verified delivery: what both formats have in common, and the envelope itself.
// All of it comes from the signed body, and none from a header.
type Event struct {
	// ID is the same on every attempt. Deliveries are at least once, so use it to deduplicate.
	ID          string
	Type        string
	WorkspaceID string
	Livemode    bool
	CreatedAt   time.Time
	// Data is nil if it was omitted; DataOmitted then has the reason.
	Data        json.RawMessage
	DataOmitted string

	// Exactly one of these is set, by the subscription's format.
	Notice *rest.NoticeEnvelope
	Object *rest.ObjectEnvelope
}

func parseEvent(body []byte) (*Event, error) {
	var notice rest.NoticeEnvelope
	if err := json.Unmarshal(body, &notice); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotEvent, err)
	}
	if notice.TenantID != "" {
		return &Event{
			ID: notice.ID, Type: notice.Type, WorkspaceID: notice.TenantID, Livemode: notice.Livemode,
			CreatedAt: notice.CreatedAt.Time, Data: notice.Data, DataOmitted: notice.DataOmitted, Notice: &notice,
		}, nil
	}
	var object rest.ObjectEnvelope
	if err := json.Unmarshal(body, &object); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotEvent, err)
	}
	if object.CompanyID == "" {
		return nil, fmt.Errorf("%w: it has neither tenant_id nor companyId", ErrNotEvent)
	}
	event := &Event{
		ID: object.ID, Type: object.Type, WorkspaceID: object.CompanyID, Livemode: object.Livemode,
		CreatedAt: object.Created.Time, DataOmitted: object.DataOmitted, Object: &object,
	}
	if event.DataOmitted == "" {
		event.Data = object.Data.Object
	}
	return event, nil
}
