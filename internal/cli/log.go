package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/rest"
)

const (
	logPollInterval = 500 * time.Millisecond
	// maxAttemptsPerPoll bounds the lag and the memory of --follow when attempts are made faster than it reads them.
	maxAttemptsPerPoll = 2000
	logRowFormat       = "%-16v  %-24s  %s  %7v  %8s  %-36s  %s"
)

type logCommand struct {
	customerFlags
	subscriptionArg
	Follow  bool     `short:"f" xor:"end" help:"Keep printing attempts as they are made."`
	Limit   int      `short:"n" default:"20" help:"How many of the latest attempts to print."`
	Status  string   `help:"Only attempts with this status: succeeded or failed."`
	Event   string   `placeholder:"TYPE" help:"Only this event type, or a prefix such as 'lead.*'."`
	EventID string   `placeholder:"ID" help:"Only this event."`
	Since   timeFlag `placeholder:"WHEN" help:"The start of the range: a duration ago, such as 2h, a date or a timestamp."`
	Until   timeFlag `placeholder:"WHEN" xor:"end" help:"The end of the range."`
}

func (*logCommand) Help() string {
	return `The newest attempt is last. With --json each row has the body as it was sent. Examples:

	recado log $SUBSCRIPTION_ID --follow
	recado log $SUBSCRIPTION_ID --status failed --since 2h --json`
}

func (c *logCommand) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	if c.Limit < 1 {
		return newUsageError("--limit must be 1 or more")
	}
	query := client.HistoryQuery{
		Event: c.Event, EventID: c.EventID, Status: c.Status,
		Since: c.Since.resolvePast(), Until: c.Until.resolvePast(), PageSize: c.Limit,
	}
	attempts, err := c.listAttemptsAfter(ctx, customer, query, 0, c.Limit)
	if err != nil {
		return err
	}
	if !out.JSON {
		out.PrintLine(logRowFormat, "ID", "TIME", "STATUS", "ATTEMPT", "LATENCY", "EVENT_ID", "EVENT")
	}
	var lastID int64
	for {
		for _, attempt := range slices.Backward(attempts) {
			if err := printAttempt(out, &attempt); err != nil {
				return err
			}
			// Attempt IDs increase with time, so the next poll can start at this attempt's time.
			lastID, query.Since = attempt.ID, attempt.CreatedAt.Time
			query.PageSize = 0
		}
		if !c.Follow || !clock.Sleep(ctx, logPollInterval) {
			return out.Err()
		}
		attempts, err = c.listAttemptsAfter(ctx, customer, query, lastID, maxAttemptsPerPoll)
		if err != nil && !client.Temporary(err) && ctx.Err() == nil {
			return err
		}
		if len(attempts) == maxAttemptsPerPoll {
			stderr.PrintLine("recado: %d or more attempts since the last poll; older ones are omitted", len(attempts))
		}
	}
}

// listAttemptsAfter returns at most limit attempts with an ID above afterID, newest first.
func (c *logCommand) listAttemptsAfter(
	ctx context.Context, customer *client.Customer, query client.HistoryQuery, afterID int64, limit int,
) (attempts []rest.Attempt, err error) {
	for attempt, err := range customer.Attempts(ctx, c.Subscription, query) {
		if err != nil {
			return nil, err
		} else if attempt.ID <= afterID {
			break
		}
		if !c.JSON {
			attempt.RequestPayload = nil
		}
		attempts = append(attempts, attempt)
		if len(attempts) == limit {
			break
		}
	}
	return attempts, nil
}

func printAttempt(out *terminal.Printer, attempt *rest.Attempt) error {
	status, cause := "-", attempt.Error
	if attempt.StatusCode != nil {
		status = strconv.Itoa(*attempt.StatusCode)
		cause = cmp.Or(attempt.RedirectLocation, attempt.ResponseExcerpt)
	}
	description := attempt.Event
	if attempt.Error != nil && cause != nil {
		description += formatDetail(*cause)
	}
	return out.PrintResult(attempt, logRowFormat, attempt.ID, attempt.CreatedAt.String(),
		terminal.StyleResult(attempt.Error == nil, fmt.Sprintf("%-6s", status)), attempt.Attempt,
		fmt.Sprintf("%d ms", attempt.LatencyMS), attempt.EventID, description)
}
