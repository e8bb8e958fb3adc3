package cli

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/forward"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/rest"
)

type listenCommand struct {
	customerFlags
	Forward     string         `required:"" env:"RECADO_FORWARD" placeholder:"URL" help:"Your receiver, such as localhost:3000/webhooks."`
	Events      stringListFlag `placeholder:"TYPE,..." help:"Only these event types, or prefixes such as 'lead.*'."`
	Format      string         `enum:"notice,object" default:"notice" help:"notice or object."`
	IncludeData bool           `negatable:"" default:"true" help:"Send the data that the key may read. On by default."`
	Secret      string         `env:"RECADO_SECRET" secret:"" help:"The signing secret. Default: one derived from the key, the same on every run."`
	Since       timeFlag       `xor:"start" placeholder:"WHEN" help:"Start at this time: a duration ago, such as 1h, a date or a timestamp."`
	Cursor      string         `xor:"start" help:"Resume from the cursor that an earlier run printed."`
	Timeout     rest.Duration  `default:"10s" help:"The timeout of each request to the receiver."`
	Brand       string         `help:"The prefix of the branded headers. Default: the server's, if the key has webhooks:read."`
}

func (*listenCommand) Help() string {
	return `It needs a key with events:read, and no subscription, tunnel or public address. Examples:

	recado listen --forward localhost:3000/webhooks
	recado listen --forward localhost:3000/webhooks --events 'lead.*' --format object --since 1h`
}

func (c *listenCommand) Run(ctx context.Context, customer *client.Customer, out *terminal.Printer) error {
	if format.IsAsymmetricKey(c.Secret) {
		return newUsageError("--secret takes an HMAC secret; Ed25519 keys (whsk_, whpk_) are not supported")
	}
	target, err := c.parseForwardURL()
	if err != nil {
		return err
	}
	query := client.FeedQuery{
		Cursor: c.Cursor, Since: c.Since.resolvePast(), Events: c.Events.values(), IncludeData: c.IncludeData,
	}
	if query.Cursor == "" && query.Since.IsZero() {
		query.Cursor, err = customer.FeedEnd(ctx)
		if err != nil {
			return err
		}
	}
	brand, err := c.resolveBrand(ctx, customer)
	if err != nil {
		return err
	}
	wireFormat, err := format.NewRegistry(brand).Lookup(webhook.FormatName(c.Format))
	if err != nil {
		return err
	}
	secret := c.resolveSecret()
	forwarder := &forward.Forwarder{
		URL: target.String(), Secret: secret, Format: wireFormat, Timeout: time.Duration(c.Timeout),
		OnOutcome: func(outcome forward.Outcome) error { return printOutcome(out, outcome) },
		OnUnreachable: func(cause error) {
			stderr.PrintLine("recado: %s; events wait until your receiver is up", cause)
		},
	}
	err = out.PrintResult(map[string]string{"secret": secret}, "Signing secret: %s", terminal.Accent(secret))
	if err != nil {
		return err
	}
	stderr.PrintLine("Forwarding events to %s in the %s format. Ctrl-C stops.", target.Redacted(), c.Format)
	cursor, err := forwarder.Run(ctx, customer, query)
	if ctx.Err() == nil {
		return err
	}
	if cursor != "" {
		stderr.PrintLine("\nTo resume, add: --cursor %s", cursor)
	}
	return nil
}

func (c *listenCommand) parseForwardURL() (*url.URL, error) {
	text := strings.TrimSpace(c.Forward)
	port, _, _ := strings.Cut(strings.TrimPrefix(text, ":"), "/")
	if port != "" && strings.Trim(port, "0123456789") == "" {
		text = "localhost:" + strings.TrimPrefix(text, ":")
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	target, err := url.Parse(text)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, newUsageError("--forward takes a URL such as http://localhost:3000/webhooks")
	}
	return target, nil
}

// resolveSecret returns --secret, or else an HMAC of the API key. That is the same on every run, so a receiver is
// configured once, and it does not reveal the key.
func (c *listenCommand) resolveSecret() string {
	key := c.Key
	if c.As != "" {
		key = c.AdminKey
	}
	mac := hmac.New(sha256.New, []byte(strings.TrimSpace(key)))
	fmt.Fprintf(mac, "recado listen %q %q", c.Workspace, c.As)
	return cmp.Or(c.Secret, format.SecretPrefix+hex.EncodeToString(mac.Sum(nil)))
}

// resolveBrand returns --brand, or else the prefix of the server's branded header names.
func (c *listenCommand) resolveBrand(ctx context.Context, customer *client.Customer) (string, error) {
	if c.Brand != "" {
		return c.Brand, nil
	}
	catalog, err := customer.Catalog(ctx)
	for _, name := range catalog.Signing.Headers[string(webhook.FormatNotice)] {
		if brand, ok := strings.CutSuffix(name, "-Livemode"); ok {
			return brand, nil
		}
	}
	if errors.Is(err, client.ErrForbidden) {
		stderr.PrintLine("recado: the key cannot read the server's brand, so branded headers start with Recado-; " +
			"--brand changes that")
		err = nil
	}
	return "Recado", err
}

func printOutcome(out *terminal.Printer, outcome forward.Outcome) error {
	status := "---"
	if outcome.StatusCode != 0 {
		status = strconv.Itoa(outcome.StatusCode)
	}
	detail := cmp.Or(outcome.Error, outcome.Excerpt)
	if detail == "" && outcome.DataOmitted != "" {
		detail = "without data: " + outcome.DataOmitted
	}
	return out.PrintResult(outcome, "%s  %s  %5d ms  %s  %s%s", terminal.Dim(time.Now().Format(time.TimeOnly)),
		terminal.StyleResult(outcome.StatusCode/100 == 2, status), outcome.LatencyMS, terminal.Dim(outcome.EventID),
		outcome.Event, formatDetail(detail))
}
