// Package cluster_test checks several nodes on one PostgreSQL, outboxes of each dialect, and recado copy.
package cluster_test

import (
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// runRecado runs a command of the recado binary to completion, and returns its stdout followed by its stderr.
func runRecado(t *testing.T, args ...string) (output string, succeeded bool) {
	t.Helper()
	stdout, stderr, code := testkit.RunRecado(t, args...)
	return stdout + stderr, code == 0
}

// countArrivals returns the number of requests for each event id.
func countArrivals(receiver *testkit.Receiver) map[string]int {
	arrivals := map[string]int{}
	for _, request := range receiver.Requests() {
		arrivals[request.Header.Get("Webhook-Id")]++
	}
	return arrivals
}
