package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/rest"
)

const scenariosTimeout = time.Minute

var scenarios = []struct {
	title          string
	eventType      string
	shouldFailOnce bool
}{
	{"An event is stored, signed and delivered", "contact.created", false},
	{"The receiver fails, so Recado retries", "lead.created", true},
	{"A sensitive event arrives without its data", "health_record.updated", false},
}

// runScenarios prints only observed results: the server's receipts, the receiver's requests and the attempt log.
func (d *demo) runScenarios(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, scenariosTimeout,
		errors.New("timed out waiting for a delivery of the demo"))
	defer cancel()
	d.Out.PrintLine("\n%s  %s\n", terminal.Bold("Recado demo"), terminal.Dim("a real server, on a temporary database"))
	d.Out.PrintLine("  server     %s", d.node.URL)
	d.Out.PrintLine("  catalog    %d event types of a sample CRM", len(d.catalog.EventTypes))
	d.Out.PrintLine("  customer   workspace %s, subscribed to all of them at %s", workspaceID, d.receiver.url)

	attemptCount := 0
	for i, scenario := range scenarios {
		d.Out.PrintLine("\n%s", terminal.Bold(fmt.Sprintf("%d. %s", i+1, scenario.title)))
		d.receiver.shouldFailNext.Store(scenario.shouldFailOnce)
		if err := d.publishSample(ctx, scenario.eventType); err != nil {
			return err
		}
		eventAttemptCount, err := d.waitForDelivery(ctx)
		if err != nil {
			return err
		}
		attemptCount += eventAttemptCount
	}
	return d.printAttemptLog(ctx, attemptCount)
}

func (d *demo) printStep(label terminal.Styled, format string, args ...any) {
	d.Out.PrintLine("   %s  "+format, append([]any{label}, args...)...)
}

func (d *demo) publishSample(ctx context.Context, eventType string) error {
	event := rest.EventInput{
		WorkspaceID: workspaceID, Type: eventType, Data: d.catalog.EventTypes[eventType].Sample,
		Resource: &rest.ResourceInput{},
	}
	if err := json.Unmarshal(event.Data, event.Resource); err != nil { // copies the sample's id
		return err
	}
	receipt, err := d.admin.Publish(ctx, event)
	if err == nil {
		d.printStep(terminal.Success("stored   "), "%s  %s", eventType, terminal.Dim(receipt.ID))
	}
	return err
}

// waitForDelivery prints an event's attempts until one succeeds, and returns their count.
func (d *demo) waitForDelivery(ctx context.Context) (int, error) {
	for attempt := 1; ; attempt++ {
		received, err := d.receiver.waitForRequest(ctx)
		if err = cmp.Or(err, received.verifyErr); err != nil {
			return 0, err
		}
		d.printStep(terminal.Success("signed   "), "%s", terminal.Dim(terminal.Truncate(received.signature, 48)))
		if received.status != http.StatusOK {
			d.printStep(terminal.Failure("failed   "), "attempt %d: the receiver returned %d; retrying in %s",
				attempt, received.status, firstRetryDelay)
			continue
		}
		d.printStep(terminal.Success("verified "), "by the receiver, with its secret")
		d.printStep(terminal.Success("delivered"), "attempt %d: %s", attempt, formatPayload(received))
		return attempt, nil
	}
}

func formatPayload(received receivedRequest) string {
	if received.event.DataOmitted != "" {
		return fmt.Sprintf(`"data_omitted":%q`, received.event.DataOmitted)
	}
	return terminal.Truncate(`"data":`+string(received.event.Data), 54)
}

func (d *demo) printAttemptLog(ctx context.Context, attemptCount int) error {
	var attempts []rest.Attempt
	for len(attempts) < attemptCount { // an attempt is recorded shortly after its response
		clock.Sleep(ctx, 20*time.Millisecond)
		var err error
		attempts, err = client.Collect(d.customer.Attempts(ctx, d.subscription.ID, client.HistoryQuery{}))
		if err != nil {
			return err
		}
	}
	d.Out.PrintLine("\n%s",
		terminal.Bold(fmt.Sprintf("%d. The customer's log has every attempt, newest first", len(scenarios)+1)))
	for _, attempt := range attempts {
		status := terminal.StyleResult(attempt.Error == nil, fmt.Sprint(*cmp.Or(attempt.StatusCode, new(0))))
		d.printStep(status, "%-22s attempt %d  %3d ms", attempt.Event, attempt.Attempt, attempt.LatencyMS)
	}
	d.Out.PrintLine("")
	return nil
}
