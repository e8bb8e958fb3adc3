package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/eventfile"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/rest"
)

type publishCommand struct {
	adminFlags
	Workspace        string `placeholder:"ID" help:"The event's workspace. With --file, for the lines that have no workspace_id."`
	singleEventFlags `group:"One event:"`
	File             string `group:"A file:" placeholder:"FILE" help:"JSON Lines, each the body of POST /admin/v1/events; - is standard input."`
	Label            string `group:"A file:" help:"Under a new label, lines that were published before are new events."`
}

type singleEventFlags struct {
	Type           string `arg:"" optional:"" help:"The event's type."`
	Data           string `placeholder:"JSON" help:"An object, or @FILE, or @- for standard input."`
	Resource       string `placeholder:"ID" help:"The record that the event is about."`
	Changes        string `placeholder:"JSON" help:"{field: {from, to}}, or @FILE."`
	IdempotencyKey string `placeholder:"KEY" help:"Makes the command idempotent."`
	OrderingKey    string `placeholder:"KEY" help:"Default: the resource."`
}

func (*publishCommand) Help() string {
	return `A file is safe to publish again, also after fixing its invalid lines: published events are deduplicated.
Examples:

	recado publish contact.created --workspace acme --resource con_1 --data '{"id":"con_1","name":"Example"}'
	recado publish --file events.jsonl
	jq -c '.[]' export.json | recado publish --file - --workspace acme`
}

func (c *publishCommand) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	switch {
	case c.File != "" && c.singleEventFlags != singleEventFlags{}:
		return newUsageError("--file cannot be combined with a type or with any event field except --workspace")
	case c.File != "":
		return c.publishFile(ctx, admin, out)
	case c.Type == "" || c.Workspace == "":
		return newUsageError("give an event's type and --workspace, or --file (see recado publish --help)")
	default:
		return c.publishEvent(ctx, admin, out)
	}
}

func (c *publishCommand) publishEvent(ctx context.Context, admin *client.Admin, out *terminal.Printer) (err error) {
	event := rest.EventInput{
		WorkspaceID: c.Workspace, Type: c.Type, IdempotencyKey: c.IdempotencyKey, OrderingKey: c.OrderingKey,
	}
	if c.Resource != "" {
		event.Resource = &rest.ResourceInput{ID: c.Resource}
	}
	event.Data, err = parseJSONFlag(c.Data)
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	event.Changes, err = parseJSONFlag(c.Changes)
	if err != nil {
		return fmt.Errorf("--changes: %w", err)
	}
	receipt, err := admin.Publish(ctx, event)
	if err != nil {
		return err
	} else if receipt.Duplicate {
		return out.PrintResult(receipt, "Already published as %s.", receipt.ID)
	}
	return out.PrintResult(receipt, "Published %s; %s queued.", receipt.ID,
		terminal.FormatCount(receipt.Deliveries, "delivery", "deliveries"))
}

// parseJSONFlag parses a value that is JSON, @FILE or @-. It returns nil for an empty value.
func parseJSONFlag(value string) (raw json.RawMessage, err error) {
	text := []byte(value)
	if path, ok := strings.CutPrefix(value, "@"); ok {
		text, err = readInput(path)
	}
	if value != "" && err == nil {
		err = strictjson.Unmarshal(text, &raw)
	}
	return raw, err
}

func (c *publishCommand) publishFile(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	source, err := openInput(c.File)
	if err != nil {
		return err
	}
	defer source.Close()
	publisher := &eventfile.Publisher{
		Admin: admin, Workspace: c.Workspace, Label: c.Label,
		OnProgress: func(totals eventfile.Totals) { stderr.SetStatus(formatTotals(totals)) },
		OnLineError: func(lineNumber int, cause error) {
			stderr.SetStatus("")
			stderr.PrintLine("line %d: %s", lineNumber, cause)
		},
	}
	totals, err := publisher.Publish(ctx, source)
	stderr.SetStatus("")
	if err == nil && totals.Refused > 0 {
		err = fmt.Errorf("%s refused; fix the file and publish it again, which creates no duplicates",
			terminal.FormatCount(totals.Refused, "line was", "lines were"))
	}
	return cmp.Or(out.PrintResult(totals, "%s.", formatTotals(totals)), err)
}

func formatTotals(totals eventfile.Totals) string {
	return fmt.Sprintf("%d published, %d already published, %d refused; %s queued",
		totals.Published, totals.Duplicates, totals.Refused,
		terminal.FormatCount(totals.Deliveries, "delivery", "deliveries"))
}
