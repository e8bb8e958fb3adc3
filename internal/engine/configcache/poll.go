package configcache

import (
	"context"
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/storage/store"
)

const (
	pollInterval = 100 * time.Millisecond
	// maxCacheAge leaves a margin under the one second within which a change applies on every node.
	maxCacheAge = 800 * time.Millisecond
	pollTimeout = 2 * time.Second
	// A deleted workspace's state row is kept for longer than maxPollGap, so a shorter gap cannot hide the deletion.
	maxPollGap    = time.Minute
	evictInterval = 5 * time.Minute
)

// PollFunc is [store.Store.PollChanges].
type PollFunc func(ctx context.Context, snapshot string) (nextSnapshot string, err error)

// Run polls and evicts until ctx is done.
func (c *Cache) Run(ctx context.Context) {
	var polls <-chan time.Time
	if c.MayBeStale() {
		polls = time.Tick(pollInterval)
	}
	evictions := time.Tick(evictInterval)
	for {
		select {
		case <-polls:
			_ = c.pollChanges(ctx, 0) // a reader that finds the cache stale polls too, and returns the error
		case <-evictions:
			c.evictWorkspaces(false)
		case <-ctx.Done():
			return
		}
	}
}

func (c *Cache) getAge() time.Duration {
	return time.Since(c.monotonicBase) - time.Duration(c.polledAt.Load())
}

// ensureFresh returns nil if the last poll is recent, and polls if it is not.
func (c *Cache) ensureFresh(ctx context.Context) error {
	for c.MayBeStale() && c.getAge() > maxCacheAge {
		if err := c.pollChanges(ctx, maxCacheAge); err != nil {
			return err
		}
	}
	return nil
}

// pollChanges fetches the other nodes' changes, unless another goroutine has done so within maxAge.
func (c *Cache) pollChanges(ctx context.Context, maxAge time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	if err := c.pollLock.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	defer c.pollLock.Release(1)
	pollGap := c.getAge()
	if pollGap <= maxAge {
		return nil
	}
	startedAt := time.Since(c.monotonicBase)
	snapshot, err := c.poll(ctx, c.pollSnapshot)
	if err != nil {
		return err
	}
	if pollGap > maxPollGap {
		c.evictWorkspaces(true)
	}
	c.pollSnapshot = snapshot
	c.polledAt.Store(int64(startedAt))
	if c.getAge() > maxCacheAge {
		return fmt.Errorf("%w: configuration poll took %v, above the maximum cache age of %v",
			store.ErrUnavailable, c.getAge().Round(time.Millisecond), maxCacheAge)
	}
	return nil
}
