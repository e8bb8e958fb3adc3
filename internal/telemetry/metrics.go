package telemetry

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/recado-dev/recado/internal/engine/outboxrelay"
	"github.com/recado-dev/recado/internal/webhook"
)

// scrapeTimeout is well below Prometheus's own, so that an unresponsive database is reported and does not fail the
// scrape.
const scrapeTimeout = 4 * time.Second

// alertedStatuses are exported even at zero, because rate() misses the first increase of a new series.
var alertedStatuses = []int{http.StatusInternalServerError, http.StatusServiceUnavailable}

// MetricsHandler serves the Prometheus exposition format. No label depends on a workspace, a subscription or a request.
func (m *Monitor) MetricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		m.latency, m.startDelay, collector{m},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector struct{ *Monitor }

// Describe sends nothing, because the set of metrics depends on which databases respond.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	out := metricWriter{metrics: metrics}
	var outboxQueries sync.WaitGroup
	for _, relay := range c.options.Relays {
		outboxQueries.Go(func() { c.collectOutbox(ctx, out.withLabel("outbox", relay.Name()), relay) })
	}
	c.collectNode(out)
	c.collectInstallation(ctx, out)
	outboxQueries.Wait()
}

func (c collector) collectNode(out metricWriter) {
	o := c.options
	out.withLabel("version", o.Version).writeGauge("build_info", "Always 1.", 1)
	out.writeCounter("events_accepted_total", "Events stored by this node, by API or by outbox.", o.AcceptedCount())
	for result, name := range outcomeNames {
		out.withLabel("outcome", name).writeCounter("attempts_total", "Attempts made by this node.",
			c.attempts[result].Load())
	}
	for status := range c.responses {
		if count := c.responses[status].Load(); count > 0 || slices.Contains(alertedStatuses, status) {
			out.withLabel("code", strconv.Itoa(status)).
				writeCounter("http_responses_total", "HTTP responses of the APIs and the panel.", count)
		}
	}
	out.writeCounter("local_failures_total", "Local failures that prevented an attempt.", o.LocalFailureCount())
	out.writeGauge("attempts_in_flight", "Attempts waiting for their receiver.", float64(o.InFlightCount()))
	out.writeGauge("http_connections", "Open connections of clients.", float64(o.ConnectionCount()))
	out.writeCounter("http_connections_shed_total", "Idle or slow connections closed at the connection limit.",
		o.ShedConnectionCount())
	out.writeBool("publishing_suspended", "1 while new events are rejected for lack of disk space.",
		o.SuspensionError() != nil)
	if o.FreeDiskBytes != nil {
		out.writeGauge("disk_free_bytes", "Free space on the disk of the data directory.", float64(o.FreeDiskBytes()))
	}
}

func (c collector) collectInstallation(ctx context.Context, out metricWriter) {
	s, err := c.GetSnapshot(ctx)
	out.writeBool("database_up", "1 if the database responded to this node.", err == nil)
	if err != nil {
		return
	}
	out.writeGauge("backlog_deliveries", "Deliveries still to be sent, retries included."+describeCap(MaxBacklog),
		float64(s.BacklogCount))
	out.writeGauge("oldest_due_delivery_seconds", "How long the oldest due delivery has waited.", s.Lag().Seconds())
	out.writeGauge("subscriptions", "All subscriptions.", float64(s.SubscriptionCount))
	out.writeGauge("subscriptions_paused", "Enabled subscriptions that are paused.", float64(s.PausedCount))
	out.writeGauge("subscriptions_failing", "Enabled subscriptions, not paused, whose last attempt failed.",
		float64(s.FailingCount))
	out.writeGauge("subscriptions_behind", "Subscriptions with a delivery that has been due for over a minute.",
		float64(s.OverdueCount))
	out.writeGauge("storage_bytes", "Size of the tables and their indexes.", float64(s.StorageBytes))
	out.writeGauge("nodes", "Live nodes.", float64(len(s.Nodes)))
	out.writeGauge("shards_unowned", "Shards of workspaces that no live node holds.", float64(s.UnownedShardCount()))
}

func (c collector) collectOutbox(ctx context.Context, out metricWriter, relay *outboxrelay.Relay) {
	status, err := relay.GetStatus(ctx)
	out.writeBool("outbox_up", "1 if this node can read and drain the outbox.", err == nil)
	if err != nil {
		return
	}
	var lag time.Duration
	if !status.OldestPendingAt.IsZero() {
		lag = max(0, c.options.Clock.Now().Sub(status.OldestPendingAt))
	}
	out.writeGauge("outbox_lag_seconds", "Age of the first pending row.", lag.Seconds())
	capNote := describeCap(webhook.MaxResultCount)
	out.writeGauge("outbox_waiting_rows", "Pending rows."+capNote, float64(status.PendingCount))
	out.writeGauge("outbox_refused_rows", "Rejected rows."+capNote, float64(status.RejectedCount))
}

func describeCap(count int) string { return " Capped at " + strconv.Itoa(count) + "." }

// metricWriter writes metrics with one set of labels.
type metricWriter struct {
	metrics chan<- prometheus.Metric
	labels  prometheus.Labels
}

func (w metricWriter) withLabel(label, value string) metricWriter {
	return metricWriter{w.metrics, prometheus.Labels{label: value}}
}

func (w metricWriter) write(name, help string, valueType prometheus.ValueType, value float64) {
	description := prometheus.NewDesc("recado_"+name, help, nil, w.labels)
	metric, err := prometheus.NewConstMetric(description, valueType, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	w.metrics <- metric
}

func (w metricWriter) writeGauge(name, help string, value float64) {
	w.write(name, help, prometheus.GaugeValue, value)
}

func (w metricWriter) writeCounter(name, help string, value int64) {
	w.write(name, help, prometheus.CounterValue, float64(value))
}

func (w metricWriter) writeBool(name, help string, value bool) {
	if value {
		w.writeGauge(name, help, 1)
	} else {
		w.writeGauge(name, help, 0)
	}
}
