package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/recado-dev/recado/internal/cli/demo"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

type demoCommand struct {
	Listen string `env:"RECADO_LISTEN" default:"127.0.0.1:8080" help:"Address for the server. If it is in use, a free port is used."`
	Once   bool   `env:"RECADO_ONCE" help:"Exit after the scenarios."`
}

func (*demoCommand) Help() string {
	return `It starts a real server and a receiver, shows events being stored, signed, delivered, retried and verified,
and then keeps running. Its data is removed when it stops.`
}

func (c *demoCommand) Run(ctx context.Context, version buildVersion) error {
	// A closed terminal or pipe must not prevent the removal of the temporary database.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	return demo.Run(ctx, demo.Options{
		Listen: c.Listen, Once: c.Once, Version: string(version), Out: terminal.New(os.Stdout),
		Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
}
