package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/rest"
)

type recoverCommand struct {
	customerFlags
	subscriptionArg
	Since    timeFlag       `required:"" placeholder:"WHEN" help:"The earliest acceptance time of the events: a duration ago, such as 2h, a date or a timestamp."`
	Until    timeFlag       `placeholder:"WHEN" help:"The latest acceptance time of the events."`
	Statuses stringListFlag `placeholder:"STATUS,..." help:"Default: pending, failed and skipped. May include succeeded."`
}

func (*recoverCommand) Help() string {
	return `Each delivery restarts its retry schedule. For a paused subscription, use
recado subscription resume --recover. Example:

	recado recover $SUBSCRIPTION_ID --since 2d`
}

func (c *recoverCommand) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	recovered, err := customer.Recover(ctx, c.Subscription, rest.RecoverInput{
		Since: rest.TimeOrNil(c.Since.resolvePast()), Until: rest.TimeOrNil(c.Until.resolvePast()),
		Statuses: c.Statuses.values(),
	})
	if err != nil {
		return err
	}
	return out.PrintResult(recovered, "Queued %s.", formatCappedCount(recovered.Queued, "delivery", "deliveries"))
}
