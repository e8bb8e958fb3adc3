package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/rest"
)

type keyCommand struct {
	adminFlags
	List   keyList   `cmd:"" help:"List a workspace's keys."`
	Create keyCreate `cmd:"" help:"Create a key and print its token, which is shown only once."`
	Revoke keyRevoke `cmd:"" help:"Revoke a key. Subscriptions that it owns get no data until they are claimed."`
}

func (*keyCommand) Help() string {
	return `Examples:

	recado key create acme --name Backend --scopes webhooks:write,contacts:read
	export RECADO_KEY=$(recado key create acme --scopes '*' --expires 1d --json | jq -r .token)`
}

type keyList struct{ workspaceArg }

func (c *keyList) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return terminal.PrintTable(out, admin.Keys(ctx, c.Workspace), "id", "name", "member_id", "expires_at", "scopes")
}

type keyCreate struct {
	workspaceArg
	Scopes               stringListFlag `required:"" placeholder:"SCOPE,..." help:"The key's permissions; * is every scope."`
	Name                 *string        `help:"Shown in the panel and the audit log."`
	Member               *string        `placeholder:"ID" help:"Create a personal token of this member."`
	Expires              timeFlag       `placeholder:"WHEN" help:"A duration from now, such as 90d, or a time."`
	RestrictedVisibility bool           `help:"The key sees only some records, so its subscriptions get no data."`
}

func (c *keyCreate) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return out.PrintRecord(admin.CreateKey(ctx, c.Workspace, rest.KeyInput{
		Name: toOpt(c.Name), Scopes: c.Scopes.list, MemberID: c.Member,
		ExpiresAt: toOpt(rest.TimeOrNil(c.Expires.resolveFuture())), RestrictedVisibility: &c.RestrictedVisibility,
	}))
}

type keyRevoke struct {
	workspaceArg
	ID string `arg:"" help:"The key's id, not its token."`
}

func (c *keyRevoke) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return printDeleted(out, "Revoked key", c.ID, admin.DeleteKey(ctx, c.Workspace, c.ID))
}
