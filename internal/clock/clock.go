// Package clock provides the server's time source, which tests can advance, and primitives for waiting on it.
package clock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Clock is the system time plus an offset that only tests change. The zero value is ready to use.
//
// It supplies the timestamps and schedules that users see. Network timeouts and leases use the system time directly.
type Clock struct {
	advanceOffset atomic.Int64 // the sum of the calls to Advance
	stepOffset    atomic.Int64 // the sum of the calls to Step
	mu            sync.Mutex
	advanced      chan struct{} // closed by the next Advance; nil if there is no waiter
}

// Now returns the time in UTC.
func (c *Clock) Now() time.Time {
	return time.Now().Add(time.Duration(c.advanceOffset.Load() + c.stepOffset.Load())).UTC()
}

// TotalAdvance returns the sum of the calls to Advance.
func (c *Clock) TotalAdvance() time.Duration { return time.Duration(c.advanceOffset.Load()) }

// Step shifts Now by d without simulating elapsed time, as when the system clock is set.
func (c *Clock) Step(d time.Duration) { c.stepOffset.Add(int64(d)) }

// Advance simulates that d has elapsed, and makes all waiters check their deadlines.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advanceOffset.Add(int64(d))
	if c.advanced != nil {
		close(c.advanced)
		c.advanced = nil
	}
}

// Wait blocks until the time until, or until it receives from wake, which may be nil. It returns false if ctx is done.
func (c *Clock) Wait(ctx context.Context, until time.Time, wake <-chan struct{}) bool {
	return c.waitRemaining(ctx, func() time.Duration { return until.Sub(c.Now()) }, wake)
}

// StartTimer returns a function like Wait whose deadline is d from now, unaffected by clock steps.
func (c *Clock) StartTimer(d time.Duration) func(ctx context.Context, wake <-chan struct{}) bool {
	started, initialAdvance := time.Now(), c.TotalAdvance()
	remaining := func() time.Duration { return d - time.Since(started) - (c.TotalAdvance() - initialAdvance).Abs() }
	return func(ctx context.Context, wake <-chan struct{}) bool { return c.waitRemaining(ctx, remaining, wake) }
}

func (c *Clock) waitRemaining(ctx context.Context, remaining func() time.Duration, wake <-chan struct{}) bool {
	for {
		advanced := c.nextAdvance()
		select {
		case <-advanced:
			continue
		case <-time.After(remaining()):
		case <-wake:
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
}

func (c *Clock) nextAdvance() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.advanced == nil {
		c.advanced = make(chan struct{})
	}
	return c.advanced
}

// Sleep waits for d of system time. It returns false if ctx is done.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Signal wakes one waiting goroutine. Notifications that have not been received yet coalesce into one.
type Signal chan struct{}

// NewSignal returns a signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// Notify makes a notification pending. It never blocks.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
