package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

type redeliverCommand struct {
	customerFlags
	subscriptionArg
	Row int64 `arg:"" help:"The attempt's ID in recado log."`
}

func (*redeliverCommand) Help() string {
	return `It makes one attempt, to the current URL, and works while the subscription is paused. Example:

	recado redeliver $SUBSCRIPTION_ID 1790036189123456`
}

func (c *redeliverCommand) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	queued, err := customer.Redeliver(ctx, c.Subscription, c.Row)
	if err != nil {
		return err
	}
	return out.PrintResult(queued, "Queued %s %s.", queued.Event, queued.EventID)
}
