package format

import (
	"strconv"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/webhook"
)

// Notice is the default format. Filters and the feed use its body too.
var Notice = Format{
	Name:          webhook.FormatNotice,
	EncodeEventID: uuid.UUID.String,
	appendFields:  appendNoticeFields,
	headers: []header{
		{"X-Webhook-Event", getEventType},
		{"X-Webhook-Event-Id", getEventID},
		{"X-Webhook-Timestamp", getTimestamp},
		{"X-Webhook-Signature", signTimestamped},
		{"{brand}-Livemode", func(r *request) string { return strconv.FormatBool(r.Workspace.Livemode) }},
	},
}

// NoticeFieldNames lists the top-level fields that a body in the Notice format can have, in order.
var NoticeFieldNames = []string{
	"id", "type", "version", "livemode", "created_at", "tenant_id", "resource", "changes", "author",
	"data", "data_omitted",
}

func appendNoticeFields(b jsonBuffer, e Envelope) jsonBuffer {
	event, author := e.Event, &e.Event.Author
	b = strconv.AppendInt(b.appendRaw(`,"version":`), int64(event.Version), 10)
	b = strconv.AppendBool(b.appendRaw(`,"livemode":`), e.Workspace.Livemode)
	b = b.appendTime(`,"created_at":`, event.CreatedAt).appendString(`,"tenant_id":`, e.Workspace.ID)
	b = b.appendString(`,"resource":{"type":`, event.ResourceType).appendString(`,"id":`, event.ResourceID)
	b = b.appendString(`,"url":`, event.ResourceURL).appendRaw("}")
	if len(event.Changes) > 0 {
		b = append(b.appendRaw(`,"changes":`), event.Changes...)
	}
	b = b.appendString(`,"author":{"kind":`, author.Kind).appendString(`,"id":`, author.ID)
	b = b.appendString(`,"name":`, author.Name)
	if author.ViaKind != "" {
		b = b.appendString(`,"via":{"kind":`, author.ViaKind).appendString(`,"name":`, author.ViaName).appendRaw("}")
	}
	if e.OmissionReason != "" {
		return b.appendString(`},"data_omitted":`, string(e.OmissionReason))
	}
	return append(b.appendRaw(`},"data":`), event.Data...)
}
