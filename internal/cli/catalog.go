package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/catalogfile"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/rest"
)

type catalogCommand struct {
	Check    catalogCheck    `cmd:"" help:"Validate a catalog file. Needs no server."`
	Apply    catalogApply    `cmd:"" help:"Create or replace the entries of a catalog file, atomically."`
	List     catalogList     `cmd:"" help:"List the event types."`
	Policies catalogPolicies `cmd:"" help:"List the retry policies."`
}

func (*catalogCommand) Help() string {
	return `Examples:

	recado catalog check catalog.yaml
	recado catalog apply catalog.yaml --dry-run
	recado catalog apply catalog.yaml`
}

type catalogCheck struct {
	outputFlags
	File string `arg:"" help:"YAML or JSON."`
}

func (c *catalogCheck) Run(ctx context.Context, out *terminal.Printer) error {
	file, err := catalogfile.Read(c.File)
	if err == nil {
		err = server.CheckCatalog(ctx, file)
	}
	if err != nil {
		return err
	}
	return out.PrintResult(file.Catalog, "%s is valid: %s, %s.", c.File,
		terminal.FormatCount(len(file.Catalog.EventTypes), "event type", "event types"),
		terminal.FormatCount(len(file.Catalog.Policies), "policy", "policies"))
}

type catalogApply struct {
	adminFlags
	File   string `arg:"" help:"YAML or JSON. An omitted field takes its default; omitted entries are kept."`
	DryRun bool   `help:"Print the changes without applying them."`
}

func (c *catalogApply) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	file, err := catalogfile.Read(c.File)
	if err != nil {
		return err
	}
	changes, err := admin.ApplyCatalog(ctx, file.Catalog, c.DryRun)
	if err != nil {
		return file.AddLineNumbers(toAppError(err))
	}
	for _, change := range changes {
		if err := printChange(out, change); err != nil {
			return err
		}
	}
	switch count := terminal.FormatCount(len(changes), "change", "changes"); {
	case len(changes) == 0:
		stderr.PrintLine("Nothing to change.")
	case c.DryRun:
		stderr.PrintLine("Dry run: %s not applied.", count)
	default:
		stderr.PrintLine("Applied %s.", count)
	}
	return nil
}

// toAppError converts an API error about the catalog's content to the type that [catalogfile.File.Locate] takes.
func toAppError(err error) error {
	apiErr, ok := errors.AsType[*client.Error](err)
	if !ok || apiErr.Code != client.ErrValidation && apiErr.Code != client.ErrConflict {
		return err
	}
	appErr := &apperror.Error{Message: apiErr.Message}
	for _, issue := range apiErr.Issues {
		appErr.Issues = append(appErr.Issues, apperror.Issue{Path: issue.Path, Message: issue.Message})
	}
	return appErr
}

func printChange(out *terminal.Printer, change rest.CatalogChange) error {
	marker := terminal.Success("+")
	if len(change.Fields) > 0 {
		marker = terminal.Accent("~")
	}
	err := out.PrintResult(change, "%s %s %s", marker, strings.ReplaceAll(change.Kind, "_", " "), change.Name)
	if err != nil || out.JSON {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(change.Fields)) {
		field := change.Fields[name]
		out.PrintLine("    %s\n    %s", terminal.Failure("- "+name+": "+string(field.From)),
			terminal.Success("+ "+name+": "+string(field.To)))
	}
	return out.Err()
}

type catalogList struct{ adminFlags }

func (*catalogList) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return terminal.PrintTable(out, admin.EventTypes(ctx),
		"name", "version", "read_scope", "sensitive", "plans", "description")
}

type catalogPolicies struct{ adminFlags }

func (*catalogPolicies) Run(ctx context.Context, admin *client.Admin, out *terminal.Printer) error {
	return terminal.PrintTable(out, admin.Policies(ctx), "name", "timeout", "delays", "pause_after_failing")
}
