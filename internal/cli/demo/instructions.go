package demo

import (
	"context"
	"strconv"
	"time"

	"github.com/recado-dev/recado/internal/cli/terminal"
)

const exampleCommands = `
   # Subscribe a receiver of your own. The response contains its secret.
   curl $RECADO_URL/api/v1/webhooks -H "Authorization: Bearer $RECADO_KEY" \
     -d '{"url":"http://127.0.0.1:3000/webhooks","events":["*"],"include_data":true}'

   # Publish an event, as the platform.
   curl $RECADO_URL/admin/v1/events -H "Authorization: Bearer $RECADO_ADMIN_KEY" \
     -d '{"workspace_id":"` + workspaceID + `","type":"contact.created","data":{"id":"con_1","name":"Example"}}'
`

// runInteractive prints links and example commands, and then each request that the demo's receiver gets.
func (d *demo) runInteractive(ctx context.Context) error {
	link, err := d.admin.PortalLink(ctx, workspaceID, memberID)
	if err != nil {
		return err
	}
	d.Out.PrintLine("%s", terminal.Bold("Links"))
	d.Out.PrintLine("   Customer's panel  %s", terminal.Accent(link.URL))
	d.Out.PrintLine("                     %s",
		terminal.Dim("single use, 5 minutes; for another: recado panel-link "+workspaceID+" "+memberID))
	d.Out.PrintLine("   Operator's panel  %s  %s", terminal.Accent(d.node.URL+"/panel/operator"),
		terminal.Dim("sign in with the admin key"))
	d.Out.PrintLine("   API reference     %s\n", terminal.Accent(d.node.URL+"/docs"))

	d.Out.PrintLine("%s  %s", terminal.Bold("Example commands"), terminal.Dim("paste into another terminal"))
	d.Out.PrintLine("   export RECADO_URL=%s", d.node.URL)
	d.Out.PrintLine("   export RECADO_ADMIN_KEY=%s", d.node.NewAdminKey)
	d.Out.PrintLine("   export RECADO_KEY=%s", d.apiKey)
	d.Out.PrintLine(exampleCommands)
	d.Out.PrintLine("%s", terminal.Dim("Waiting for your events. Ctrl-C stops the server and removes its data."))
	for ctx.Err() == nil {
		if received, err := d.receiver.waitForRequest(ctx); err == nil {
			d.printRequest(received)
		}
	}
	return nil
}

func (d *demo) printRequest(received receivedRequest) {
	now := terminal.Dim(time.Now().Format(time.TimeOnly))
	status := strconv.Itoa(received.status)
	if received.verifyErr != nil {
		d.printStep(now, "%s  %s", terminal.Failure(status+" rejected"), received.verifyErr)
	} else {
		d.printStep(now, "%s  %s  %s", terminal.Success(status+" verified"), received.event.Type, formatPayload(received))
	}
}
