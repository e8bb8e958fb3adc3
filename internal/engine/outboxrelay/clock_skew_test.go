package outboxrelay

import (
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/clock"
)

func TestGetWriteTimeConvertsCreatedAtToLocalTime(t *testing.T) {
	const ms = time.Millisecond
	before := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	// The query takes 10 ms. The key is the database's reading relative to its start.
	for offset, expectedSkew := range map[time.Duration]time.Duration{
		-ms: 0, 0: 0, 5 * ms: 0, 11 * ms: 0,
		12 * ms: 13 * ms, time.Hour: time.Hour + ms,
		-2 * ms: -ms, -time.Hour: -time.Hour + ms,
	} {
		clocks := clock.Comparison{Before: before, Database: before.Add(offset), After: before.Add(10 * ms)}
		createdAt := clocks.Database.Add(-time.Minute)
		if skew := createdAt.Sub(getWriteTime(createdAt, clocks)); skew != expectedSkew {
			t.Errorf("offset %v: corrected by %v, expected %v", offset, skew, expectedSkew)
		}
		for _, unusable := range []time.Time{{}, clocks.Database.Add(time.Minute)} {
			if actual := getWriteTime(unusable, clocks); !actual.Equal(time.Unix(0, 0)) {
				t.Errorf("offset %v, created_at %v: got %v, expected the Unix epoch", offset, unusable, actual)
			}
		}
	}
}
