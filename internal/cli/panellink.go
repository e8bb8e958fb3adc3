package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

type panelLinkCommand struct {
	adminFlags
	memberArgs
}

func (*panelLinkCommand) Help() string {
	return `The link works once, within five minutes. Example:

	recado panel-link acme mem_7`
}

func (c *panelLinkCommand) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	link, err := admin.PortalLink(ctx, c.Workspace, c.Member)
	if err != nil {
		return err
	}
	return out.PrintResult(link, "%s", link.URL)
}
