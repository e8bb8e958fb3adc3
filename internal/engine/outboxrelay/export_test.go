package outboxrelay

import (
	"context"

	"github.com/recado-dev/recado/internal/engine/ingest"
)

// These are for package outboxrelay_test. Package outboxrelay cannot import testkit, which imports it.

var PublishEach = (*Relay).publishEach

func (r *Relay) ReadEventRequests(ctx context.Context) (requests []*ingest.EventRequest, err error) {
	batch, err := r.table.readNextBatch(ctx, nil, r.options)
	for _, row := range batch {
		requests = append(requests, row.request)
	}
	return requests, err
}
