package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

type explainCommand struct {
	customerFlags
	subscriptionArg
	Event string `arg:"" help:"The event's id."`
}

func (*explainCommand) Help() string {
	return `Example:

	recado explain $SUBSCRIPTION_ID $EVENT_ID`
}

func (c *explainCommand) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	explanation, err := customer.Explain(ctx, c.Subscription, c.Event)
	if err != nil {
		return err
	}
	return out.PrintResult(explanation, "%s: %s", terminal.Bold(explanation.Outcome), explanation.Message)
}
