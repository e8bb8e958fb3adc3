package format

import (
	"strconv"

	"github.com/recado-dev/recado/internal/webhook"
)

// Object is the camelCase format, which nests the event's data under data.object.
var Object = Format{
	Name:          webhook.FormatObject,
	EncodeEventID: webhook.ObjectEventID,
	appendFields:  appendObjectFields,
	headers: []header{
		{"{brand}-Event-Id", getEventID},
		{"{brand}-Event-Type", getEventType},
		{"{brand}-Delivery-Id", func(r *request) string { return webhook.DeliveryID(r.SubscriptionID, r.Event.Seq) }},
		{"{brand}-Attempt", func(r *request) string { return strconv.Itoa(r.AttemptNumber) }},
		{"{brand}-Signature", signTimestamped},
	},
}

func appendObjectFields(b jsonBuffer, e Envelope) jsonBuffer {
	event := e.Event
	b = b.appendTime(`,"created":`, event.CreatedAt).appendString(`,"apiVersion":`, "v"+strconv.Itoa(event.Version))
	b = b.appendString(`,"companyId":`, e.Workspace.ID)
	b = strconv.AppendBool(b.appendRaw(`,"livemode":`), e.Workspace.Livemode)
	b = b.appendRaw(`,"data":{"object":`)
	if e.OmissionReason != "" {
		b = b.appendString(`{"object":`, event.ResourceType).appendString(`,"id":`, event.ResourceID)
		return b.appendString(`}},"dataOmitted":`, string(e.OmissionReason))
	}
	return append(b, event.Data...).appendRaw("}")
}
