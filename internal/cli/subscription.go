package cli

import (
	"context"
	"strings"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

type subscriptionCommand struct {
	customerFlags
	List         subscriptionList         `cmd:"" help:"List the subscriptions."`
	Show         subscriptionShow         `cmd:"" help:"Show a subscription."`
	Create       subscriptionCreate       `cmd:"" help:"Create a subscription and print its secret, which is shown only once."`
	Update       subscriptionUpdate       `cmd:"" help:"Update the given fields."`
	Test         subscriptionTest         `cmd:"" help:"Send one webhook.test event."`
	Resume       subscriptionResume       `cmd:"" help:"Resume a paused subscription; with --recover, also requeue its undelivered events."`
	Claim        subscriptionClaim        `cmd:"" help:"Take ownership of a subscription."`
	RotateSecret subscriptionRotateSecret `cmd:"" help:"Generate and print a new secret, which is shown only once."`
	EndRotation  subscriptionEndRotation  `cmd:"" help:"Sign with the newest secret only."`
	Delete       subscriptionDelete       `cmd:"" help:"Delete a subscription with its secret and its log."`
}

func (*subscriptionCommand) Help() string {
	return `Examples:

	recado subscription create https://example.com/webhooks --events 'lead.*' --include-data
	recado subscription update $SUBSCRIPTION_ID --no-enabled
	recado subscription list --workspace acme --as member:mem_7`
}

type subscriptionArg struct {
	Subscription string `arg:"" help:"The subscription's id."`
}

type subscriptionList struct{}

type subscriptionRow struct {
	rest.Subscription
	State webhook.State `json:"state"`
}

func (*subscriptionList) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	subscriptions, err := customer.Subscriptions(ctx)
	if err != nil {
		return err
	}
	return terminal.PrintTable(out, func(yield func(subscriptionRow, error) bool) {
		for _, subscription := range subscriptions {
			state := webhook.DeriveState(subscription.Enabled, subscription.PausedAt != nil, subscription.FailingSince != nil)
			if !yield(subscriptionRow{subscription, state}, nil) {
				return
			}
		}
	}, "id", "state", "last_status", "url", "events")
}

type subscriptionShow struct{ subscriptionArg }

func (c *subscriptionShow) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	return out.PrintRecord(customer.Subscription(ctx, c.Subscription))
}

type subscriptionFlags struct {
	Events         stringListFlag `placeholder:"TYPE,..." help:"Event types, prefixes such as 'lead.*', or '*'."`
	Description    *string        `help:"A free-text description."`
	IncludeData    *bool          `negatable:"" help:"Send each event's data, while the owner may read it."`
	Format         *string        `help:"notice or object."`
	Policy         *string        `help:"The retry policy."`
	Header         []string       `sep:"none" placeholder:"'NAME: VALUE'" help:"An extra request header. Repeat the flag for each header; an empty value removes all."`
	Filter         *string        `placeholder:"CEL" help:"Send only the events for which this is true."`
	RateLimit      *float64       `placeholder:"N" help:"Maximum attempts per second; 0 for no limit."`
	MaxConcurrency *int           `placeholder:"N" help:"Maximum concurrent attempts; 0 for the default."`
	Ordered        *bool          `negatable:"" help:"Send the events of one ordering key one at a time."`
	Enabled        *bool          `negatable:"" help:"Nothing is sent to a disabled subscription."`
}

func (f *subscriptionFlags) buildInput(url *string) (rest.SubscriptionInput, error) {
	input := rest.SubscriptionInput{
		URL: url, Events: f.Events.list, Description: toOpt(f.Description),
		IncludeData: f.IncludeData, Format: f.Format, Policy: f.Policy,
		Filter: toOpt(f.Filter), RateLimit: toOpt(f.RateLimit), MaxConcurrency: toOpt(f.MaxConcurrency),
		Ordered: f.Ordered, Enabled: f.Enabled,
	}
	headers := map[string]string{}
	for _, header := range f.Header {
		if name, value, ok := strings.Cut(header, ":"); ok {
			headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else if header != "" {
			return input, newUsageError("--header takes 'Name: value'")
		}
		input.Headers = rest.Set(headers)
	}
	return input, nil
}

type subscriptionCreate struct {
	Endpoint string `arg:"" help:"The receiver's URL."`
	subscriptionFlags
	KeepSecret *string `placeholder:"SECRET" help:"Import this signing secret, when migrating from another sender."`
}

func (c *subscriptionCreate) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	input, err := c.buildInput(&c.Endpoint)
	if err != nil {
		return err
	} else if input.Events == nil {
		return newUsageError("no event types: set --events contact.created, --events 'lead.*' or --events '*'")
	}
	input.Secret = c.KeepSecret
	return out.PrintRecord(customer.CreateSubscription(ctx, input))
}

type subscriptionUpdate struct {
	subscriptionArg
	Endpoint *string `placeholder:"URL" help:"The receiver's new URL."`
	subscriptionFlags
}

func (c *subscriptionUpdate) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	input, err := c.buildInput(c.Endpoint)
	if err != nil {
		return err
	} else if input == (rest.SubscriptionInput{}) {
		return newUsageError("nothing to change; --endpoint sets the URL, and --help lists the other fields")
	}
	return out.PrintRecord(customer.UpdateSubscription(ctx, c.Subscription, input))
}

type subscriptionTest struct{ subscriptionArg }

func (c *subscriptionTest) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	testEvent, err := customer.Test(ctx, c.Subscription)
	if err != nil {
		return err
	}
	return out.PrintResult(testEvent, "Queued webhook.test %s. For the response: recado log %s",
		testEvent.EventID, c.Subscription)
}

type subscriptionResume struct {
	subscriptionArg
	Recover bool `help:"Also recover every failed and skipped delivery, atomically."`
}

func (c *subscriptionResume) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	if c.Recover {
		return out.PrintRecord(customer.ResumeAndRecover(ctx, c.Subscription))
	}
	return out.PrintRecord(customer.Resume(ctx, c.Subscription))
}

type subscriptionClaim struct{ subscriptionArg }

func (c *subscriptionClaim) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	return out.PrintRecord(customer.Claim(ctx, c.Subscription))
}

type subscriptionRotateSecret struct {
	subscriptionArg
	Overlap *rest.Duration `placeholder:"DURATION" help:"How long the old secret stays valid. Default 24h; 0s revokes it immediately."`
}

func (c *subscriptionRotateSecret) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	return out.PrintRecord(customer.RotateSecret(ctx, c.Subscription, rest.RotateInput{Overlap: c.Overlap}))
}

type subscriptionEndRotation struct{ subscriptionArg }

func (c *subscriptionEndRotation) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	return out.PrintRecord(customer.EndRotation(ctx, c.Subscription))
}

type subscriptionDelete struct {
	subscriptionArg
	confirmationFlag
}

func (c *subscriptionDelete) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	if err := c.requireConfirmation("deletes the subscription with its secret and its log"); err != nil {
		return err
	}
	return printDeleted(out, "Deleted subscription", c.Subscription, customer.DeleteSubscription(ctx, c.Subscription))
}
