package cli

import (
	"context"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/rest"
)

type workspaceCommand struct {
	adminFlags
	List   workspaceList   `cmd:"" help:"List the workspaces."`
	Show   workspaceShow   `cmd:"" help:"Show a workspace."`
	Set    workspaceSet    `cmd:"" help:"Create a workspace, or update the given fields."`
	Erase  workspaceErase  `cmd:"" help:"Erase the data of one resource's events."`
	Delete workspaceDelete `cmd:"" help:"Delete a workspace and all its data."`
}

func (*workspaceCommand) Help() string {
	return `Examples:

	recado workspace set acme --name "Acme Clinic" --plan pro
	recado workspace set acme-test --sandbox
	recado workspace erase acme contact con_1042 --yes`
}

type workspaceArg struct {
	Workspace string `arg:"" help:"The platform's own id for the customer."`
}

type workspaceList struct{}

func (*workspaceList) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return terminal.PrintTable(out, admin.Workspaces(ctx), "id", "name", "livemode", "plan", "created_at")
}

type workspaceShow struct{ workspaceArg }

func (c *workspaceShow) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return out.PrintRecord(admin.Workspace(ctx, c.Workspace))
}

type workspaceSet struct {
	workspaceArg
	Name             *string        `help:"Shown in the panel and in mail."`
	Plan             *string        `help:"Determines which event types it can subscribe to."`
	Sandbox          bool           `help:"Its events are not live. Cannot be changed later."`
	MaxSubscriptions *int           `placeholder:"N" help:"The subscription limit; 100 for a new workspace."`
	AllowNetworks    stringListFlag `placeholder:"CIDR,..." help:"Private networks that it may deliver to."`
	AllowHTTP        *bool          `name:"allow-http" negatable:"" help:"Allow http to public addresses."`
}

func (c *workspaceSet) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	input := rest.WorkspaceInput{
		Name: toOpt(c.Name), Plan: toOpt(c.Plan), MaxSubscriptions: c.MaxSubscriptions,
		AllowNetworks: c.AllowNetworks.list, AllowHTTP: c.AllowHTTP,
	}
	if c.Sandbox {
		input.Livemode = new(false)
	}
	return out.PrintRecord(admin.PutWorkspace(ctx, c.Workspace, input))
}

type workspaceErase struct {
	workspaceArg
	Type string `arg:"" help:"The resource's type, such as contact."`
	ID   string `arg:"" help:"The resource's id."`
	confirmationFlag
}

func (c *workspaceErase) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	if err := c.requireConfirmation("erases the data of the resource's events"); err != nil {
		return err
	}
	erased, err := admin.Erase(ctx, c.Workspace, rest.ResourceRef{Type: c.Type, ID: c.ID})
	if err != nil {
		return err
	}
	return out.PrintResult(erased, "Erased the data of %s.", formatCappedCount(erased.Events, "event", "events"))
}

type workspaceDelete struct {
	workspaceArg
	confirmationFlag
}

func (c *workspaceDelete) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	if err := c.requireConfirmation("deletes the workspace with its keys, subscriptions and events"); err != nil {
		return err
	}
	return printDeleted(out, "Deleted workspace", c.Workspace, admin.DeleteWorkspace(ctx, c.Workspace))
}
