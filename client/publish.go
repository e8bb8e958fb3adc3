package client

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/recado-dev/recado/rest"
)

// Publish returns once the event and its deliveries are on disk.
//
// An event with neither an ID nor an IdempotencyKey gets an ID here, which makes the client's retries idempotent.
// Set one of the two yourself to make your own retries idempotent, such as after a crash or [ErrNoAnswer].
func (a *Admin) Publish(ctx context.Context, event rest.EventInput) (rest.Receipt, error) {
	return post[rest.Receipt](ctx, a.conn, ensureEventID(event), "events")
}

// PublishBatch publishes up to 1,000 events of any workspaces, atomically, each as [Admin.Publish] does.
// The receipts are in the order of the events.
func (a *Admin) PublishBatch(ctx context.Context, events []rest.EventInput) ([]rest.Receipt, error) {
	batch := rest.BatchInput{Events: make([]rest.EventInput, len(events))}
	for i, event := range events {
		batch.Events[i] = ensureEventID(event)
	}
	return post[[]rest.Receipt](ctx, a.conn, batch, "events", "batch")
}

func ensureEventID(event rest.EventInput) rest.EventInput {
	if event.ID == "" && event.IdempotencyKey == "" {
		event.ID = newEventID()
	}
	return event
}

// newEventID returns a version 7 UUID. Those increase with time, which keeps the server's index compact.
func newEventID() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
	rand.Read(id[6:])
	id[6], id[8] = id[6]&0x0f|0x70, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
