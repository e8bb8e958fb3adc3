package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/storage/backup"
)

type backupCommand struct {
	Dir string `arg:"" help:"A new or empty directory. Restore it with recado restore."`
	server.DatabaseSettings
}

func (c *backupCommand) Run(ctx context.Context) error {
	if c.Database != "" {
		return errors.New(
			"backup copies a --data-dir; back up PostgreSQL with pg_dump or its other tools, and keep the master key")
	}
	hasMasterKey, err := backup.Create(ctx, c.DataDir, c.Dir)
	switch {
	case err != nil:
		return formatStoreError(ctx, err)
	case hasMasterKey:
		fmt.Printf("Copied %s to %s, with its master key: store it as a secret.\n", c.DataDir, c.Dir)
	default:
		fmt.Printf("Copied %s to %s. Its master key is not in that directory, "+
			"so serving a restored copy needs --master-key.\n", c.DataDir, c.Dir)
	}
	return nil
}
