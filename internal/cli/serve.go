package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"os"

	"github.com/recado-dev/recado/internal/server"
)

type serveCommand struct {
	server.Settings
}

func (c *serveCommand) Run(ctx context.Context, version buildVersion) error {
	log := c.NewLogger(os.Stderr)
	// net/http logs a receiver's unsolicited responses to the standard logger, and they may echo the payload.
	stdlog.SetOutput(io.Discard)
	node, err := server.Start(ctx, c.Settings, server.Environment{Log: log, Version: string(version)})
	if err != nil {
		return formatStoreError(ctx, err)
	}
	if node.NewAdminKey != "" {
		// To standard output, so that it stays out of the log.
		fmt.Printf("Admin key (shown only this once): %s\n", node.NewAdminKey)
	}
	log.Info("listening", "url", node.URL, "version", string(version))
	select {
	case <-ctx.Done():
	case err = <-node.ListenerErrors:
	}
	log.Info("stopping")
	return errors.Join(err, node.Stop(ctx))
}
