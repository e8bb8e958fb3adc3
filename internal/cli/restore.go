package cli

import (
	"context"
	"fmt"

	"github.com/recado-dev/recado/internal/storage/backup"
)

type restoreCommand struct {
	Backup  string `arg:"" help:"A directory that recado backup created. It is not modified."`
	DataDir string `default:"./recado-data" placeholder:"DIR" help:"A new or empty directory to restore into."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	hasMasterKey, err := backup.Restore(ctx, c.Backup, c.DataDir)
	switch {
	case err != nil:
		return formatStoreError(ctx, err)
	case hasMasterKey:
		fmt.Printf("Restored %s to %s, with its master key. Serve it with that --data-dir.\n", c.Backup, c.DataDir)
	default:
		fmt.Printf("Restored %s to %s. Its master key is not in the backup, so serving it needs --master-key.\n",
			c.Backup, c.DataDir)
	}
	return nil
}
