package webhook_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/webhook"
)

func TestSubtractUptimeInvertsDurationBetween(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	hours := func(limit int) time.Duration { return time.Duration(1+rng.IntN(limit)) * time.Hour }
	for range 2000 {
		var downtimes webhook.Downtimes
		for end := noon; len(downtimes) < 5; {
			start := end.Add(hours(20))
			end = start.Add(hours(20))
			downtimes = append(downtimes, webhook.Downtime{Start: start, End: end})
		}
		now, uptime := noon.Add(hours(200)), hours(100)
		start := downtimes.SubtractUptime(now, uptime)
		if actual := now.Sub(start) - downtimes.DurationBetween(start, now); actual != uptime {
			t.Fatalf("uptime from %v to %v with %v = %v, expected %v", start, now, downtimes, actual, uptime)
		}
	}
}

var noon = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
