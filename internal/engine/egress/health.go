package egress

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	probeTimeout     = 2 * time.Second
	minProbeInterval = 200 * time.Millisecond
	// outageCacheTime is how long a failed probe's result is reused. A success is never reused for a later failure.
	outageCacheTime = time.Second
	// slowOperationTime is when an operation triggers a probe, to detect an outage that ends before its timeout.
	slowOperationTime = time.Second
)

// healthMonitor distinguishes an outage of a dependency (the proxy or the resolver) from one receiver's failure, with a
// probe that the dependency handles without any receiver. Concurrent callers share one probe.
type healthMonitor struct {
	name       string
	probe      func(context.Context) error
	probeGroup singleflight.Group

	mu             sync.Mutex
	probeStartedAt time.Time // of the last completed probe
	probeEndedAt   time.Time
	outageErr      error // of the current or the last outage
	isDown         bool
	recoveredAt    time.Time
}

// ambiguousError is a failure that either the receiver or a dependency may have caused.
type ambiguousError struct {
	error
	monitor *healthMonitor
	since   time.Time // an outage that lasted beyond this time explains the failure
}

func (e *ambiguousError) Unwrap() error { return e.error }

// watchOperation probes if an operation is slow. The caller stops the timer when the operation ends.
func (m *healthMonitor) watchOperation() *time.Timer {
	return time.AfterFunc(slowOperationTime, func() { m.startProbe() })
}

// findOutage returns an ErrLocalFailure if the dependency is down or was at any time after since, or ctx's error.
func (m *healthMonitor) findOutage(ctx context.Context, since time.Time) error {
	calledAt := time.Now()
	for {
		m.mu.Lock()
		hasOutage := m.isDown && calledAt.Sub(m.probeEndedAt) < outageCacheTime || m.recoveredAt.After(since)
		isCurrent := !m.probeStartedAt.Before(calledAt)
		outageErr := m.outageErr
		m.mu.Unlock()
		if hasOutage {
			return fmt.Errorf("%w: the %s failed its health probe: %w", ErrLocalFailure, m.name, outageErr)
		}
		if isCurrent {
			return nil
		}
		select {
		case <-m.startProbe():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// startProbe starts a probe, or joins the one in progress.
func (m *healthMonitor) startProbe() <-chan singleflight.Result {
	return m.probeGroup.DoChan("", func() (any, error) {
		time.Sleep(time.Until(m.probeStartedAt.Add(minProbeInterval))) // only this function writes the field
		startedAt := time.Now()
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		err := m.probe(ctx)
		if err == nil {
			m.recordSuccess()
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.probeStartedAt, m.probeEndedAt = startedAt, time.Now()
		if err != nil {
			m.isDown, m.outageErr = true, err
		}
		return nil, err
	})
}

// recordSuccess ends the current outage, if there is one.
func (m *healthMonitor) recordSuccess() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isDown {
		m.isDown, m.recoveredAt = false, time.Now()
	}
}
