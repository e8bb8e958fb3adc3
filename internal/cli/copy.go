package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/storage/backup"
	"github.com/recado-dev/recado/internal/storage/store"
)

type copyCommand struct {
	DataDir           string `default:"./recado-data" placeholder:"DIR" help:"The data directory of the stopped server, or a backup. It is not modified."`
	Database          string `secret:"" placeholder:"URL" help:"The postgres:// URL of a database on which no Recado has run."`
	MasterKey         string `secret:"" placeholder:"HEX" help:"The master key of the copy. Default: the one in the data directory."`
	PreviousMasterKey string `secret:"" placeholder:"HEX" help:"The key that the data directory was served with, if it is neither of those."`
}

func (c *copyCommand) Run(ctx context.Context) error {
	options, err := server.DatabaseSettings{DataDir: c.DataDir, Database: c.Database}.
		BuildStoreOptions(server.MasterKeys{MasterKey: c.MasterKey, PreviousMasterKey: c.PreviousMasterKey})
	if err != nil {
		return err
	}
	if options.DatabaseURL == "" {
		return errors.New("no destination: set --database postgres://user:password@host/database")
	}
	options.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	err = backup.CopyToPostgres(ctx, options, func(table string, rowCount int64) {
		fmt.Printf("%12d  %s\n", rowCount, table)
	})
	if err != nil {
		return formatStoreError(ctx, err)
	}
	keyDescription := "the key in " + filepath.Join(c.DataDir, store.MasterKeyFile)
	if c.MasterKey != "" {
		keyDescription = "the --master-key given here"
	} else if c.PreviousMasterKey != "" {
		keyDescription = "the key that the data directory was served with"
	}
	fmt.Printf("\nCopied. Serve it with this --database and, as --master-key on every node, %s.\n"+
		"Do not serve %s again: its pending deliveries would be sent twice.\n", keyDescription, c.DataDir)
	return nil
}
