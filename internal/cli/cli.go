// Package cli is the command line of recado. Each command is in the file of its name.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/internal/server"
)

// buildVersion is the program's version. It has its own type so that kong can pass it to a command's Run.
type buildVersion string

const description = `Recado gives a platform's customers signed webhooks.

Quick start: recado demo`

type commands struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Demo     demoCommand     `cmd:"" group:"server" explicit-env:"" help:"Run a demonstration on a temporary database."`
	Serve    serveCommand    `cmd:"" group:"server" help:"Run the server."`
	Copy     copyCommand     `cmd:"" group:"server" help:"Copy the --data-dir of a stopped server into an empty --database."`
	Outbox   outboxCommand   `cmd:"" group:"server" help:"Set up an outbox in the platform's own database."`
	Backup   backupCommand   `cmd:"" group:"server" help:"Back up a data directory, also while its server runs."`
	Restore  restoreCommand  `cmd:"" group:"server" help:"Restore a backup into a new data directory."`
	AdminKey adminKeyCommand `cmd:"" group:"server" help:"Manage admin keys through the database."`

	Catalog   catalogCommand   `cmd:"" group:"platform" explicit-env:"" help:"Check, apply and list event types and retry policies."`
	Workspace workspaceCommand `cmd:"" group:"platform" explicit-env:"" help:"Manage the platform's customers."`
	Member    memberCommand    `cmd:"" group:"platform" explicit-env:"" help:"Manage a workspace's members."`
	Key       keyCommand       `cmd:"" group:"platform" explicit-env:"" help:"Manage a workspace's API keys and personal tokens."`
	PanelLink panelLinkCommand `cmd:"" group:"platform" explicit-env:"" help:"Create a link that signs a member in to the panel."`
	Publish   publishCommand   `cmd:"" group:"platform" explicit-env:"" help:"Publish one event, or a JSON Lines file."`

	Subscription subscriptionCommand `cmd:"" group:"customer" explicit-env:"" help:"Manage a workspace's subscriptions."`
	Log          logCommand          `cmd:"" group:"customer" explicit-env:"" help:"Show or follow a subscription's attempts."`
	Explain      explainCommand      `cmd:"" group:"customer" explicit-env:"" help:"Explain why an event was or was not delivered."`
	Redeliver    redeliverCommand    `cmd:"" group:"customer" explicit-env:"" help:"Redeliver the event of a logged attempt."`
	Recover      recoverCommand      `cmd:"" group:"customer" explicit-env:"" help:"Requeue the deliveries that failed or were skipped since a time."`
	Listen       listenCommand       `cmd:"" group:"customer" explicit-env:"" help:"Forward events, signed, to a receiver on this machine."`
	Verify       verifyCommand       `cmd:"" group:"customer" explicit-env:"" help:"Verify a captured signature, and diagnose a mismatch."`
}

var helpGroups = []kong.Group{
	{Key: "server", Title: "Running a server:"},
	{Key: "platform", Title: "As the platform:"},
	{Key: "customer", Title: "As a customer:"},
	{Key: "connection", Title: "Connection:"},
}

// Run executes the command in args and returns the exit code. An empty version is read from the build information.
func Run(version string, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	version = cmp.Or(version, readModuleVersion(), "devel")

	parser := kong.Must(&commands{}, append([]kong.Option{
		kong.Name("recado"), kong.Description(description), kong.ExplicitGroups(helpGroups),
		kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 120},
		kong.Vars{"version": fmt.Sprintf("recado %s %s/%s", version, runtime.GOOS, runtime.GOARCH)},
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(buildVersion(version)), kong.PostBuild(disableImplicitEnv),
	}, server.FlagOptions()...)...)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return reportError(err, "")
	}
	return reportError(parsed.Run(), getServerURL(parsed))
}

// readModuleVersion returns "" if the binary was built without a version.
func readModuleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return ""
}

// disableImplicitEnv makes the commands tagged explicit-env read only the environment variables named in env tags.
// Otherwise an unrelated RECADO_NAME or RECADO_YES would silently change data.
func disableImplicitEnv(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		if !command.Tag.Has("explicit-env") {
			continue
		}
		for _, node := range append(command.Leaves(false), command) {
			for _, flag := range node.Flags {
				if len(flag.Envs) == 0 {
					flag.Envs = []string{"-"}
				}
			}
		}
	}
	return nil
}
