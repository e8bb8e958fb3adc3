package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/rest"
)

type memberCommand struct {
	adminFlags
	List   memberList   `cmd:"" help:"List a workspace's members."`
	Show   memberShow   `cmd:"" help:"Show a member."`
	Set    memberSet    `cmd:"" help:"Create a member, or update the given fields."`
	Delete memberDelete `cmd:"" help:"Remove a member and their personal tokens."`
}

func (*memberCommand) Help() string {
	return `Examples:

	recado member set acme mem_7 --role owner --email owner@example.com --scopes webhooks:write,contacts:read
	recado member set acme mem_7 --no-active`
}

type memberArgs struct {
	workspaceArg
	Member string `arg:"" help:"The platform's own id for the member."`
}

type memberList struct{ workspaceArg }

func (c *memberList) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return terminal.PrintTable(out, admin.Members(ctx, c.Workspace), "id", "name", "email", "role", "active", "scopes")
}

type memberShow struct{ memberArgs }

func (c *memberShow) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return out.PrintRecord(admin.Member(ctx, c.Workspace, c.Member))
}

type memberSet struct {
	memberArgs
	Name                 *string        `help:"Shown in the panel and the audit log."`
	Email                *string        `help:"The address for notifications."`
	Locale               *string        `help:"en or es."`
	Role                 *string        `help:"owner, admin or member. Owners and admins are notified; a role grants no permissions."`
	Scopes               stringListFlag `placeholder:"SCOPE,..." help:"The member's permissions; * is every scope."`
	RestrictedVisibility *bool          `negatable:"" help:"The member sees only some records, so their subscriptions get no data."`
	Active               *bool          `negatable:"" help:"An inactive member has no permissions."`
}

func (c *memberSet) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return out.PrintRecord(admin.PutMember(ctx, c.Workspace, c.Member, rest.MemberInput{
		Name: toOpt(c.Name), Email: toOpt(c.Email), Locale: toOpt(c.Locale), Role: c.Role,
		Scopes: c.Scopes.list, RestrictedVisibility: c.RestrictedVisibility, Active: c.Active,
	}))
}

type memberDelete struct{ memberArgs }

func (c *memberDelete) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return printDeleted(out, "Removed member", c.Member, admin.DeleteMember(ctx, c.Workspace, c.Member))
}
