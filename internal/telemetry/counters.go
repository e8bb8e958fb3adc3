package telemetry

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/recado-dev/recado/internal/webhook"
)

type outcome int

const (
	outcomeSucceeded outcome = iota
	outcomeHTTPError
	outcomeTimeout
	outcomeNetworkError
)

var outcomeNames = [...]string{"succeeded", "http_error", "timeout", "network_error"}

// counters holds the metrics that hot paths update, with no lock and no label lookup.
type counters struct {
	attempts   [len(outcomeNames)]atomic.Int64
	responses  [600]atomic.Int64 // by status
	latency    prometheus.Histogram
	startDelay prometheus.Histogram
}

func newCounters() *counters {
	return &counters{
		latency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "recado_attempt_duration_seconds", Help: "Duration of attempts, until the response or the error.",
			Buckets: prometheus.DefBuckets,
		}),
		startDelay: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "recado_attempt_wait_seconds", Help: "How long after their due time attempts started.",
			Buckets: []float64{.001, .005, .025, .1, .5, 1, 5, 30, 120, 600, 3600},
		}),
	}
}

// ObserveAttempt counts an attempt that started startDelay after its due time.
func (c *counters) ObserveAttempt(attempt *webhook.Attempt, startDelay time.Duration) {
	result := outcomeNetworkError
	switch {
	case attempt.Succeeded():
		result = outcomeSucceeded
	case attempt.StatusCode != 0:
		result = outcomeHTTPError
	case attempt.TimedOut():
		result = outcomeTimeout
	}
	c.attempts[result].Add(1)
	c.latency.Observe(attempt.Latency.Seconds())
	c.startDelay.Observe(max(startDelay, 0).Seconds())
}

// ObserveResponse counts a response of this node's HTTP server.
func (c *counters) ObserveResponse(status int) { c.responses[min(status, len(c.responses)-1)].Add(1) }

func (c *counters) sumAttempts() (total, failed float64) {
	for result := outcomeHTTPError; result <= outcomeNetworkError; result++ {
		failed += float64(c.attempts[result].Load())
	}
	return failed + float64(c.attempts[outcomeSucceeded].Load()), failed
}
