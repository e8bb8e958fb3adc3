package egress

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHealthMonitorAttributesFailuresToOverlappingOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var isDown atomic.Bool
		var probeCount atomic.Int64
		monitor := &healthMonitor{probe: func(context.Context) error {
			probeCount.Add(1)
			if isDown.Load() {
				return errors.New("down")
			}
			return nil
		}}
		hasOutage := func(since time.Time) bool {
			time.Sleep(time.Millisecond)
			return errors.Is(monitor.findOutage(t.Context(), since), ErrLocalFailure)
		}
		assertEqual(t, "outage while healthy", hasOutage(time.Now()), false)
		isDown.Store(true)
		assertEqual(t, "outage right after a successful probe", hasOutage(time.Now()), true)
		assertEqual(t, "cached outage", hasOutage(time.Now()), true)
		assertEqual(t, "probe count", probeCount.Load(), 2)

		started := time.Now()
		time.Sleep(5 * time.Second)
		isDown.Store(false)
		assertEqual(t, "outage that ended during the operation", hasOutage(started), true)
		assertEqual(t, "outage after the recovery", hasOutage(time.Now()), false)

		started = time.Now()
		isDown.Store(true)
		monitor.watchOperation()
		time.Sleep(3 * time.Second)
		isDown.Store(false)
		time.Sleep(2 * time.Second)
		assertEqual(t, "outage that began and ended during the operation", hasOutage(started), true)
	})
}
