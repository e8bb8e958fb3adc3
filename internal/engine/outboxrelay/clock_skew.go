package outboxrelay

import (
	"time"

	"github.com/recado-dev/recado/internal/clock"
)

// maxClockStep is how far a row's created_at may be ahead of its own database's clock and still be a write time.
const maxClockStep = time.Second

// getWriteTime converts a row's created_at to Options.Clock. An unusable one becomes the Unix epoch, before any
// erasure.
func getWriteTime(createdAt time.Time, clocks clock.Comparison) time.Time {
	if createdAt.IsZero() || createdAt.After(clocks.Database.Add(maxClockStep)) {
		return time.Unix(0, 0)
	}
	return clocks.ToLocalTime(createdAt)
}
