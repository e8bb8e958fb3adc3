// Package forward posts the events of the feed to a developer's own receiver, as the server would deliver them.
package forward

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const (
	redialInterval  = 500 * time.Millisecond
	maxExcerptBytes = 500
)

// A receiver under development restarts often, and a stale keep-alive connection would fail the next event.
var transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}

// Outcome is the result of forwarding one event.
type Outcome struct {
	Event       string `json:"event"`
	EventID     string `json:"event_id"`
	DataOmitted string `json:"data_omitted,omitzero"`
	StatusCode  int    `json:"status_code,omitzero"`
	Error       string `json:"error,omitzero"`
	Excerpt     string `json:"response_excerpt,omitzero"`
	LatencyMS   int64  `json:"latency_ms"`
	Cursor      string `json:"cursor"`
}

// Forwarder sends to one URL, one event at a time.
type Forwarder struct {
	URL     string
	Secret  string
	Format  *format.Format
	Timeout time.Duration

	OnOutcome func(Outcome) error
	// OnUnreachable is called when a connection to URL fails. The event is then retried until one succeeds.
	OnUnreachable func(cause error)
}

// Run forwards until ctx is done or the feed returns a permanent error, and returns the cursor to resume from.
func (f *Forwarder) Run(ctx context.Context, customer *client.Customer, query client.FeedQuery) (string, error) {
	subscriptionID := uuid.NewString()
	cursor := query.Cursor
	var seq int64
	for event, err := range customer.Follow(ctx, query) {
		if err != nil {
			return cursor, err
		}
		seq++
		envelope, err := buildEnvelope(event, seq)
		if err != nil {
			return cursor, err
		}
		outcome := f.deliverMessage(ctx, format.Message{
			Envelope: envelope, SubscriptionID: subscriptionID, AttemptNumber: 1,
			Secrets: []webhook.Secret{{Value: f.Secret}},
		})
		if ctx.Err() != nil && outcome.StatusCode == 0 {
			break
		}
		cursor, outcome.Cursor = event.Cursor, event.Cursor
		if err := f.OnOutcome(outcome); err != nil {
			return cursor, err
		}
	}
	return cursor, ctx.Err()
}

// buildEnvelope converts a feed entry back to the input of a wire format.
func buildEnvelope(entry client.FeedEvent, seq int64) (format.Envelope, error) {
	var rawFields struct {
		Changes json.RawMessage `json:"changes"`
	}
	id, idErr := uuid.Parse(entry.ID)
	event := &webhook.Event{
		Seq: seq, ID: id, Type: entry.Type, Version: entry.Version, CreatedAt: entry.CreatedAt.Time, Data: entry.Data,
		ResourceType: derefString(entry.Resource.Type), ResourceID: derefString(entry.Resource.ID),
		ResourceURL: derefString(entry.Resource.URL),
		Author: webhook.Author{
			Kind: entry.Author.Kind, ID: derefString(entry.Author.ID), Name: derefString(entry.Author.Name),
		},
	}
	if via := entry.Author.Via; via != nil {
		event.Author.ViaKind, event.Author.ViaName = via.Kind, derefString(via.Name)
	}
	err := errors.Join(idErr, json.Unmarshal(entry.Raw, &rawFields))
	event.Changes = rawFields.Changes
	workspace := &webhook.Workspace{ID: entry.TenantID, Livemode: entry.Livemode}
	return format.Envelope{
		Workspace: workspace, Event: event, OmissionReason: webhook.OmissionReason(entry.DataOmitted),
	}, err
}

func derefString(nullable *string) string { return *cmp.Or(nullable, new("")) }

func (f *Forwarder) deliverMessage(ctx context.Context, message format.Message) Outcome {
	outcome := Outcome{
		Event: message.Event.Type, EventID: f.Format.EncodeEventID(message.Event.ID),
		DataOmitted: string(message.OmissionReason),
	}
	for isReported := false; ; isReported = true {
		start := time.Now()
		err := f.sendRequest(ctx, message, &outcome)
		outcome.LatencyMS = time.Since(start).Milliseconds()
		if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "dial" && ctx.Err() == nil {
			if !isReported {
				f.OnUnreachable(err)
			}
			clock.Sleep(ctx, redialInterval)
			continue
		}
		if errors.Is(err, context.DeadlineExceeded) {
			outcome.Error = "timeout"
		} else if err != nil {
			outcome.Error = err.Error()
		}
		return outcome
	}
}

// sendRequest signs each request with the current time and follows no redirects, like the server.
func (f *Forwarder) sendRequest(ctx context.Context, message format.Message, outcome *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	header, body := f.Format.BuildRequest(message, time.Now())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	header.Set("Accept", egress.DefaultAccept)
	request.Header = header
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	outcome.StatusCode = response.StatusCode
	if response.StatusCode >= http.StatusMultipleChoices {
		excerpt, _ := io.ReadAll(io.LimitReader(response.Body, maxExcerptBytes)) // only the status determines the outcome
		outcome.Excerpt = string(bytes.ToValidUTF8(excerpt, nil))
	}
	return nil
}
