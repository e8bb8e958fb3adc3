package webhook

import (
	"time"
)

// OmissionReason is why an event is sent or shown without its data. The empty value means that data is included.
type OmissionReason string

// The omission reasons, in order of precedence.
const (
	OmitNotRequested         OmissionReason = "not_requested"
	OmitSensitive            OmissionReason = "sensitive"
	OmitErased               OmissionReason = "erased"
	OmitOwnerUnavailable     OmissionReason = "owner_unavailable"
	OmitMissingScope         OmissionReason = "missing_scope:" // a prefix, followed by the scope
	OmitRestrictedVisibility OmissionReason = "restricted_visibility"
)

// DataOmissionReason is the single access rule for an event's data. It returns "" if the holder of permissions may have
// it. That is a subscription's owner, for an attempt or a filter, or a reader of the log or the feed. eventType must be
// the current catalog entry.
func DataOmissionReason(
	isRequested bool, event *Event, eventType *EventType, permissions Permissions, now time.Time,
) OmissionReason {
	switch {
	case !isRequested:
		return OmitNotRequested
	case eventType.Sensitive:
		return OmitSensitive
	case event.OmissionReason != "":
		return event.OmissionReason
	case eventType.Name == TypeTest:
		return ""
	case !permissions.IsAvailable(now):
		return OmitOwnerUnavailable
	case !permissions.HasScope(eventType.ReadScope):
		return OmitMissingScope + OmissionReason(eventType.ReadScope)
	case permissions.IsRestricted():
		return OmitRestrictedVisibility
	default:
		return ""
	}
}

// RedactionReason returns why reader may not see an attempt in full, or "". A redacted attempt has neither the event's
// data nor the receiver's response, which may echo it.
func RedactionReason(
	attempt *Attempt, event *Event, eventType *EventType, reader Permissions, now time.Time,
) OmissionReason {
	switch {
	case attempt.OmissionReason == "":
		return DataOmissionReason(true, event, eventType, reader, now)
	case event.Erased && attempt.OmissionReason != OmitErased: // the request may have named the author
		return OmitErased
	default:
		return ""
	}
}
