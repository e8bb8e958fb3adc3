// Package eventfile publishes a stream of JSON Lines in order and in batches. Publishing it again is idempotent.
package eventfile

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

const (
	maxBatchBytes = 4 << 20
	// batchTimeout bounds the wait for a batch to fill, so that events from a slow pipe are not delayed.
	batchTimeout = 200 * time.Millisecond
)

// Totals counts the lines processed so far.
type Totals struct {
	Published  int `json:"published"`
	Duplicates int `json:"duplicates"`
	Refused    int `json:"refused"`
	Deliveries int `json:"deliveries"` // queued for the published events
}

// Publisher publishes one stream.
type Publisher struct {
	Admin     *client.Admin
	Workspace string // for events without a workspace_id
	Label     string // part of the generated idempotency keys

	OnLineError func(lineNumber int, cause error) // called in line order
	OnProgress  func(Totals)

	totals Totals
}

// Publish reads source to its end. An invalid line is reported and skipped; an error means that lines remain.
func (p *Publisher) Publish(ctx context.Context, source io.Reader) (Totals, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var readErr error
	lines := make(chan parsedLine)
	go func() { // it outlives this call only while a read of source blocks
		defer close(lines)
		for line, err := range p.parseLines(source) {
			if err != nil {
				readErr = err
				return
			}
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		batch, hasMore := collectBatch(ctx, lines)
		if err := ctx.Err(); err != nil {
			return p.totals, err
		}
		if err := p.publishLines(ctx, batch); err != nil {
			return p.totals, err
		}
		p.OnProgress(p.totals)
		if !hasMore {
			return p.totals, readErr
		}
	}
}

// collectBatch returns the next lines, of which only the last may be invalid.
func collectBatch(ctx context.Context, lines <-chan parsedLine) (batch []parsedLine, hasMore bool) {
	var timeout <-chan time.Time
	for size := 0; size < maxBatchBytes && len(batch) < webhook.MaxBatchEvents; {
		select {
		case line, ok := <-lines:
			if !ok {
				return batch, false
			}
			batch = append(batch, line)
			size += line.size
			if line.err != nil {
				return batch, true
			} else if timeout == nil {
				timeout = time.After(batchTimeout)
			}
		case <-timeout:
			return batch, true
		case <-ctx.Done():
			return batch, true
		}
	}
	return batch, true
}

// publishLines publishes the valid lines of batch, and then reports the last line if it is invalid.
func (p *Publisher) publishLines(ctx context.Context, batch []parsedLine) error {
	last := len(batch) - 1
	if last < 0 || batch[last].err == nil {
		return p.publishBatch(ctx, batch)
	}
	err := p.publishBatch(ctx, batch[:last])
	if err == nil {
		p.reportLineError(batch[last].number, batch[last].err)
	}
	return err
}

// publishBatch bisects a rejected batch until each invalid event is isolated, since a batch is atomic.
func (p *Publisher) publishBatch(ctx context.Context, batch []parsedLine) error {
	if len(batch) == 0 {
		return nil
	}
	receipts, err := p.sendRequest(ctx, batch)
	switch {
	case err == nil:
		p.totals.addReceipts(receipts)
		return nil
	case !errors.Is(err, client.ErrValidation) && !errors.Is(err, client.ErrIdempotencyConflict) &&
		!errors.Is(err, client.ErrTooLarge):
		return err
	case len(batch) == 1:
		p.reportLineError(batch[0].number, err)
		return nil
	}
	if err := p.publishBatch(ctx, batch[:len(batch)/2]); err != nil {
		return err
	}
	return p.publishBatch(ctx, batch[len(batch)/2:])
}

func (p *Publisher) sendRequest(ctx context.Context, batch []parsedLine) ([]rest.Receipt, error) {
	if len(batch) == 1 { // so that the field path in an error has no batch index
		receipt, err := p.Admin.Publish(ctx, batch[0].event)
		return []rest.Receipt{receipt}, err
	}
	events := make([]rest.EventInput, len(batch))
	for i := range batch {
		events[i] = batch[i].event
	}
	return p.Admin.PublishBatch(ctx, events)
}

func (t *Totals) addReceipts(receipts []rest.Receipt) {
	for _, receipt := range receipts {
		if receipt.Duplicate {
			t.Duplicates++
		} else {
			t.Published++
			t.Deliveries += receipt.Deliveries
		}
	}
}

func (p *Publisher) reportLineError(lineNumber int, cause error) {
	p.totals.Refused++
	p.OnLineError(lineNumber, cause)
}
