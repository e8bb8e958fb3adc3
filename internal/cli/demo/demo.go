// Package demo is the quick start: a real server on a temporary database, a receiver, and a few events between them.
// It uses the server only through the public client and verifier, as a platform and its customer would.
package demo

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/examples/catalogs"
	"github.com/recado-dev/recado/internal/catalogfile"
	"github.com/recado-dev/recado/internal/cli/terminal"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/timefmt"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

const (
	workspaceID = "acme"
	memberID    = "owner"
	// The built-in policies wait five seconds or more before the first retry, which is too slow for a demo.
	policyName      = "demo"
	firstRetryDelay = time.Second
)

// Options configures the demo.
type Options struct {
	Listen  string // if it is in use, a free port is used
	Once    bool
	Version string
	Out     *terminal.Printer
	Log     *slog.Logger
}

type demo struct {
	Options
	node         *server.Server
	admin        *client.Admin
	customer     *client.Customer
	catalog      rest.CatalogInput
	apiKey       string // the customer's
	subscription rest.Subscription
	receiver     *receiver
}

// Run runs the scenarios and then, unless options.Once is set, serves until ctx is done. It removes its data on return.
func Run(ctx context.Context, options Options) (err error) {
	dir, err := os.MkdirTemp("", "recado-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	d := &demo{Options: options}
	d.receiver, err = newReceiver(ctx)
	if err != nil {
		return err
	}
	defer d.receiver.close()
	d.node, err = d.startServer(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.node.Stop(ctx)) }()

	for _, step := range []func(context.Context) error{d.setUpPlatform, d.createSubscription, d.runScenarios} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if d.Once {
		d.Out.PrintLine("Run it without --once to keep the server running, open the panel and send events of your own.")
		return nil
	}
	return d.runInteractive(ctx)
}

func (d *demo) startServer(ctx context.Context, dir string) (*server.Server, error) {
	// Ignore the environment: a RECADO_DATABASE in the shell must not make the demo write to a real database.
	var settings server.Settings
	if err := kong.ApplyDefaults(&settings); err != nil {
		return nil, err
	}
	settings.DataDir = dir
	settings.Listen = d.Listen
	settings.AllowNetwork = []string{"127.0.0.0/8", "::1/128"}
	settings.ShutdownTimeout = timefmt.Duration(time.Second)
	env := server.Environment{Log: d.Log, Version: d.Version}
	node, err := server.Start(ctx, settings, env)
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "listen" {
		host, _, _ := net.SplitHostPort(d.Listen)
		settings.Listen = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), "0")
		return server.Start(ctx, settings, env)
	}
	return node, err
}

// setUpPlatform applies the catalog, and creates a workspace with one member and one API key.
func (d *demo) setUpPlatform(ctx context.Context) (err error) {
	d.admin, err = client.NewAdmin(d.node.URL, d.node.NewAdminKey)
	if err != nil {
		return err
	}
	d.catalog, err = catalogfile.Parse(catalogs.CRM)
	if err != nil {
		return err
	}
	delays := []rest.Duration{rest.Duration(firstRetryDelay), rest.Duration(5 * time.Second), rest.Duration(time.Minute)}
	d.catalog.Policies = map[string]rest.PolicyInput{policyName: {Delays: &delays, Jitter: new(0.0)}}
	if _, err = d.admin.ApplyCatalog(ctx, d.catalog, false); err != nil {
		return err
	}
	if _, err = d.admin.PutWorkspace(ctx, workspaceID, rest.WorkspaceInput{Name: rest.Set("Acme Clinic")}); err != nil {
		return err
	}
	allScopes := &[]string{webhook.ScopeAll}
	owner := rest.MemberInput{Name: rest.Set("Example Owner"), Role: new("owner"), Scopes: allScopes}
	if _, err = d.admin.PutMember(ctx, workspaceID, memberID, owner); err != nil {
		return err
	}
	key, err := d.admin.CreateKey(ctx, workspaceID, rest.KeyInput{Name: rest.Set("Demo key"), Scopes: allScopes})
	d.apiKey = key.Token
	return err
}

// createSubscription subscribes the receiver as the customer, and starts it.
func (d *demo) createSubscription(ctx context.Context) (err error) {
	d.customer, err = client.NewCustomer(d.node.URL, d.apiKey)
	if err != nil {
		return err
	}
	d.subscription, err = d.customer.CreateSubscription(ctx, rest.SubscriptionInput{
		URL: &d.receiver.url, Events: &[]string{"*"}, IncludeData: new(true), Policy: new(policyName),
		Description: rest.Set("The demo's receiver"),
	})
	if err == nil {
		d.receiver.serve(d.subscription.Secret)
	}
	return err
}
