// Package format defines the wire formats: the body, headers and signatures of the request that a receiver gets.
//
// To add a format, declare a [Format] value in its own file and list it in [NewRegistry]. To offer it to users, add
// its name to the enum tags in rest and cli, its envelope type to api/openapi, and its label to i18n/locales.
package format

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/internal/webhook"
)

// Format is one wire format.
type Format struct {
	Name webhook.FormatName
	// EncodeEventID returns an event's ID as the format writes it.
	EncodeEventID func(uuid.UUID) string

	appendFields func(jsonBuffer, Envelope) jsonBuffer // the body's fields after id and type
	headers      []header
	userAgent    string
}

// header is a header that identifies or signs a delivery. In name, {brand} is replaced by the registry's brand.
type header struct {
	name     string
	getValue func(*request) string
}

// Envelope is everything that determines a delivery's body. Bodies are not stored: the log rebuilds them from this.
type Envelope struct {
	Workspace      *webhook.Workspace
	Event          *webhook.Event
	OmissionReason webhook.OmissionReason
}

// Message is one attempt to send an envelope.
type Message struct {
	Envelope
	SubscriptionID string
	AttemptNumber  int
	Secrets        []webhook.Secret
}

// request is what header values are computed from.
type request struct {
	Message
	eventID   string
	timestamp string // signedAt in Unix seconds
	signedAt  time.Time
	body      []byte
}

func getEventID(r *request) string   { return r.eventID }
func getEventType(r *request) string { return r.Event.Type }
func getTimestamp(r *request) string { return r.timestamp }

// HeaderNames returns the headers that identify and sign a delivery.
func (f *Format) HeaderNames() []string {
	names := make([]string, len(f.headers))
	for i, h := range f.headers {
		names[i] = h.name
	}
	return names
}

// BuildBody returns the envelope as compact JSON. The event's data is copied in without being decoded.
func (f *Format) BuildBody(envelope Envelope) []byte {
	event := envelope.Event
	size := event.Size()
	if envelope.OmissionReason != "" {
		size -= len(event.Data)
	}
	b := make(jsonBuffer, 0, size).appendString(`{"id":`, f.EncodeEventID(event.ID)).appendString(`,"type":`, event.Type)
	return f.appendFields(b, envelope).appendRaw("}")
}

// BuildRequest returns a message's headers and body, signed at now. f must come from a [Registry].
func (f *Format) BuildRequest(message Message, now time.Time) (http.Header, []byte) {
	r := &request{
		Message: message, eventID: f.EncodeEventID(message.Event.ID), body: f.BuildBody(message.Envelope),
		timestamp: strconv.FormatInt(now.Unix(), 10), signedAt: now,
	}
	headers := make(http.Header, len(f.headers)+3)
	values := make([]string, 0, len(f.headers)+2) // one allocation for all values
	setHeader := func(name, value string) {
		values = append(values, value)
		headers[name] = slices.Clip(values[len(values)-1:])
	}
	for _, h := range f.headers {
		setHeader(h.name, h.getValue(r))
	}
	setHeader("Content-Type", "application/json")
	setHeader("User-Agent", f.userAgent)
	return headers, r.body
}
