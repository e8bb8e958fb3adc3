package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

// fillFanOut is the deliveries of each event that fills the database. Measured events have one.
const fillFanOut = 4

// deployment is a server with its own database and receiver, and the customer whose routes are timed.
type deployment struct {
	*server
	db       testkit.Database
	receiver *receiver
	customer customer
	eventID  string // of one of the customer's deliveries
}

func (b *bench) newDeployment(store string, workspaceCount int) *deployment {
	subscriptions := newDefaultSettings(fillFanOut)
	for i := 1; i < fillFanOut; i++ {
		subscriptions[i] = object{"events": []string{fillType}}
	}
	s := &deployment{db: b.newDatabase(store), receiver: b.newReceiver(receiverOptions{})}
	s.server = b.applyCatalog(b.startServer(s.db))
	s.customer = s.addWorkspaces(load{workspaceCount: workspaceCount}, s.receiver, subscriptions...)[0]
	b.measureRate(load{eventCount: 200}, s.receiver, s.server) // so that list pages are full in a fresh database too
	var log struct {
		Data []struct {
			EventID string `json:"event_id"`
		}
	}
	panicOnError(json.Unmarshal(s.call(s.customer.key, http.MethodGet, s.customer.path+"/deliveries", nil), &log))
	s.eventID = log.Data[0].EventID
	return s
}

func (b *bench) runGrowth() {
	b.forEachStore(func(store string) {
		measured := load{workspaceCount: 1000}
		workspaceCount := max(b.scaleCount(10_000), measured.workspaceCount)
		grown := b.newDeployment(store, workspaceCount)
		b.fillDatabase(grown, workspaceCount)
		fresh := b.newDeployment(store, measured.workspaceCount)

		freshResult, grownResult := measureAlternately(b.rounds, fresh, grown, func(s *deployment) float64 {
			return b.measureWarmRate(measured, s.receiver, s.server)
		})
		printRow("1,000 workspaces", "%6.0f/s fresh, %6.0f/s grown: %.2f", freshResult, grownResult, grownResult/freshResult)

		compare := func(name string, rounds int, measure func(*deployment) time.Duration) {
			freshResult, grownResult := measureAlternately(rounds, fresh, grown, measure)
			printRow(name, "%s fresh, %s grown: %.1f",
				formatMillis(freshResult), formatMillis(grownResult), float64(grownResult)/float64(freshResult))
		}
		compare("a start", 5, b.timeRestart)
		b.sleep(b.duration)
		for _, route := range timedRoutes {
			// All routes together stay within one API key's burst limit.
			compare(route, 21, func(s *deployment) time.Duration { return s.timeRoute(route) })
		}
	})
}

func (b *bench) fillDatabase(s *deployment, workspaceCount int) {
	// Each round is small, so that no backlog accumulates.
	l := load{
		workspaceCount: workspaceCount, eventCount: 20_000, runLength: 125, eventType: fillType,
		batchSize: 1000, publisherCount: 2, fanOut: fillFanOut,
	}
	size := b.measureDiskUsage(s.db)
	attempts := s.receiver.received.Load()
	for targetCount := attempts + int64(b.scaleCount(10_000_000)); s.receiver.received.Load() < targetCount; {
		b.measureRate(l, s.receiver, s.server)
	}
	perDelivery := (b.measureDiskUsage(s.db) - size) / (s.receiver.received.Load() - attempts)
	printRow("on disk", "%d bytes a delivery, with a 1 KB event for every %d", perDelivery, fillFanOut)
}

// measureAlternately returns each deployment's median. Alternating exposes both to the same background noise.
func measureAlternately[T ~int64 | ~float64](rounds int, fresh, grown *deployment, measure func(*deployment) T) (T, T) {
	var freshResult, grownResult []T
	for range rounds {
		freshResult = append(freshResult, measure(fresh))
		grownResult = append(grownResult, measure(grown))
	}
	return median(freshResult), median(grownResult)
}

func (b *bench) timeRestart(s *deployment) time.Duration {
	s.stop()
	started := time.Now()
	s.server = b.startServer(s.db)
	s.call("", http.MethodGet, "/readyz", nil)
	return time.Since(started)
}

// timedRoutes are called in this order. {sub} is the path of a subscription, and {event} the ID of one of its events.
var timedRoutes = []string{
	"GET /metrics", "GET /admin/v1/workspaces", "GET /api/v1/webhooks", "GET /api/v1/webhooks/events",
	"GET {sub}", "GET {sub}/deliveries", "GET {sub}/deliveries?status=failed", "GET {sub}/deliveries?event_id={event}",
	"GET {sub}/events", "GET {sub}/events?status=skipped", "GET {sub}/explain/{event}",
	"GET /api/v1/events", "GET /api/v1/audit", "GET /api/v1/notifications",
	"GET /v1/webhook-endpoints", "GET /v1/webhook-deliveries",
	"PATCH {sub}", "POST {sub}/claim", "POST {sub}/resume",
	"POST {sub}/rotate-secret", "POST {sub}/recover", "POST {sub}/test",
}

var routeBodies = map[string]any{
	"PATCH {sub}":              object{"description": "timed"},
	"POST {sub}/rotate-secret": object{"overlap": "0s"},
	"POST {sub}/recover":       recoverAllBody,
}

func (s *deployment) timeRoute(route string) time.Duration {
	method, path, _ := strings.Cut(strings.NewReplacer("{sub}", s.customer.path, "{event}", s.eventID).Replace(route), " ")
	key := s.customer.key
	if strings.HasPrefix(path, "/admin") || path == "/metrics" {
		key = testkit.AdminKey
	}
	return s.timeCall(key, method, path, routeBodies[route])
}
