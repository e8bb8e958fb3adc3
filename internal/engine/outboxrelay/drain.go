package outboxrelay

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// drainer holds the state of one Run. Its maps have the rows that are published but not yet deleted or updated, so
// that a write which keeps failing does not publish them at every retry. Their key is row.eventID, not row.id,
// which a failover can give to another row.
type drainer struct {
	*Relay
	isLeader        func() bool
	accepted        map[uuid.UUID]bool
	notifiedReasons map[uuid.UUID]string // the reason that was notified
}

// reset clears the state when no row is pending, or another node is the leader.
func (d *drainer) reset() {
	clear(d.accepted)
	clear(d.notifiedReasons)
	d.writeErr.Store(nil)
}

// drain returns once no row is pending. While one batch is published, the previous one is finalized and the next one is
// read.
func (d *drainer) drain(ctx context.Context) error {
	var published, current []*row
	for {
		var next []*row
		var group errgroup.Group
		group.Go(func() error { return d.publishBatch(ctx, current) })
		group.Go(func() (err error) {
			if err = d.finalizeBatch(ctx, published); err == nil && d.isLeader() {
				next, err = d.table.readNextBatch(ctx, current, d.options)
			}
			return err
		})
		err := group.Wait()
		if err == nil {
			err = d.verifyFinalized(published, next)
		}
		if err != nil || len(current)+len(next) == 0 {
			return err
		}
		published, current = current, next
	}
}

// publishBatch either adds each row to d.accepted or sets its rejection.
func (d *drainer) publishBatch(ctx context.Context, batch []*row) error {
	var parsed []*row
	var requests []*ingest.EventRequest
	for _, row := range batch {
		if d.accepted[row.eventID] {
			row.request, row.rejection = nil, nil
		} else if row.rejection == nil {
			parsed = append(parsed, row)
			requests = append(requests, row.request)
		}
	}
	if len(requests) == 0 {
		return nil
	}
	results, err := d.publishEach(ctx, requests)
	if err != nil {
		return err
	}
	for i, result := range results {
		parsed[i].request, parsed[i].rejection = nil, result.Err
		if result.Err == nil {
			d.accepted[parsed[i].eventID] = true
		}
	}
	return nil
}

// finalizeBatch deletes the accepted rows and marks the rejected ones.
func (d *drainer) finalizeBatch(ctx context.Context, published []*row) error {
	var accepted, rejected []*row
	for _, row := range published {
		if row.rejection == nil {
			accepted = append(accepted, row)
		} else {
			rejected = append(rejected, row)
		}
	}
	if err := d.table.deleteRows(ctx, accepted); err != nil {
		return d.recordWriteError(err)
	}
	if len(rejected) == 0 {
		return nil
	}
	// Notify first: a crash before the UPDATE then repeats the notifications, which their ids deduplicate.
	if err := d.addRejectionNotifications(ctx, rejected); err != nil {
		return err
	}
	rowCount, err := d.table.markRejected(ctx, rejected)
	if err != nil {
		return d.recordWriteError(err)
	}
	if rowCount > 0 {
		d.options.Log.Warn("outbox rows were rejected; see their error column",
			"rows", rowCount, "first", rejected[0].id, "reason", rejected[0].formatReason())
	}
	return nil
}

// verifyFinalized fails if a finalized row is still pending in the batch that was read afterwards. Row counts cannot
// show that: another node may have deleted the row, and a trigger can undo a write that is counted.
func (d *drainer) verifyFinalized(finalized, next []*row) (err error) {
	for _, row := range finalized {
		index, found := slices.BinarySearchFunc(next, row.id, compareRowID)
		switch {
		case !found || next[index].eventID != row.eventID:
			delete(d.accepted, row.eventID)
			delete(d.notifiedReasons, row.eventID)
		case err == nil && row.rejection == nil:
			err = d.recordWriteError(newIgnoredWriteError("DELETE", row.id))
		case err == nil:
			err = d.recordWriteError(newIgnoredWriteError("UPDATE", row.id))
		}
	}
	if err == nil && len(finalized) > 0 {
		d.writeErr.Store(nil)
	}
	return err
}

func (d *drainer) recordWriteError(err error) error {
	d.writeErr.Store(&err)
	return err
}

func (d *drainer) addRejectionNotifications(ctx context.Context, rejected []*row) error {
	var notifications []*webhook.PendingNotification
	now := d.options.Clock.Now()
	for _, row := range rejected {
		details := webhook.NotificationDetails{Outbox: d.Name(), OutboxRow: row.id, Reason: row.formatReason()}
		if d.notifiedReasons[row.eventID] != details.Reason {
			eventID := uuid.NewSHA1(row.eventID, []byte(details.Outbox+details.Reason))
			notifications = append(notifications, &webhook.PendingNotification{
				EventID: eventID, EventType: webhook.TypeOutboxRejected, Details: details, CreatedAt: now,
			})
		}
	}
	if len(notifications) == 0 {
		return nil
	}
	err := d.options.Store.Write(ctx, func(tx *store.Tx) error {
		tx.AddPendingNotifications(notifications...)
		return nil
	})
	if err != nil {
		return err
	}
	for _, row := range rejected {
		d.notifiedReasons[row.eventID] = row.formatReason()
	}
	return nil
}
