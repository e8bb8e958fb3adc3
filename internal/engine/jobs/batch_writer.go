package jobs

import (
	"cmp"
	"context"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

// Limits on one transaction of bulk work.
const (
	MaxBatchRows = 500
	// MaxBatchEvents is lower because an event may be large, and has rows for each of its subscriptions.
	MaxBatchEvents = 100
)

// WriteBatch runs fn in a transaction, and then sleeps for twice its duration (at most a second), so that bulk work
// takes at most a third of the write capacity.
func WriteBatch(ctx context.Context, s *store.Store, fn func(*store.Tx) error) error {
	startedAt := time.Now()
	err := s.Write(ctx, func(tx *store.Tx) error {
		startedAt = time.Now() // exclude the wait for the write lock
		return fn(tx)
	})
	if !clock.Sleep(ctx, min(2*time.Since(startedAt), time.Second)) {
		return ctx.Err()
	}
	return err
}

// WriteWorkspaceBatch is WriteBatch with the workspace's state locked, and saved if fn changes it. If the state row
// has been deleted, fn gets the zero value.
func WriteWorkspaceBatch(
	ctx context.Context, s *store.Store, workspace int64, fn func(*store.Tx, *webhook.WorkspaceState) error,
) error {
	return WriteBatch(ctx, s, func(tx *store.Tx) error {
		states, err := tx.LockWorkspaceStates(workspace)
		if err != nil {
			return err
		}
		state := cmp.Or(states[workspace], &webhook.WorkspaceState{})
		before := *state
		if err := fn(tx, state); err != nil {
			return err
		}
		if *state != before {
			tx.SaveWorkspaceStates(state)
		}
		return nil
	})
}

// LockSubscription locks a subscription's health row and returns both, or store.ErrNotFound.
func LockSubscription(tx *store.Tx, key int64) (*webhook.Subscription, *webhook.Health, error) {
	health, err := tx.LockHealth(key)
	if err != nil {
		return nil, nil, err
	}
	subs, err := tx.GetSubscriptionsByKey(key)
	if err == nil && subs[key] == nil {
		err = store.ErrNotFound
	}
	return subs[key], health[key], err
}
