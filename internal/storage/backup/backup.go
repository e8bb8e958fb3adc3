// Package backup copies a database: to a backup directory, back from one, and from SQLite to PostgreSQL.
package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
)

const markerText = "This directory is a Recado backup. " +
	"To use it: recado restore THIS_DIRECTORY --data-dir NEW_DIRECTORY\n"

// Create copies a data directory, in use or not and of any schema version, into a new or empty backupDir, and marks
// that as a backup. It includes the master key if dataDir has the correct one. The database file is written last, so a
// backup that has one is complete.
func Create(ctx context.Context, dataDir, backupDir string) (hasMasterKey bool, err error) {
	if err := store.RequireDatabaseFile(dataDir); err != nil {
		return false, err
	}
	if entries, _ := os.ReadDir(backupDir); len(entries) > 0 {
		return false, fmt.Errorf("%s is not empty; name a new directory for each backup", backupDir)
	}
	//nolint:gosec // a directory must be searchable
	if err := errors.Join(os.MkdirAll(backupDir, 0o700), os.Chmod(backupDir, 0o700)); err != nil {
		return false, fmt.Errorf("%w; name a directory that you can write to", err)
	}
	temporaryDir, err := os.MkdirTemp(backupDir, "unfinished-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(temporaryDir)
	snapshotPath := filepath.Join(temporaryDir, store.DatabaseFile)
	if err := writeSnapshot(ctx, dataDir, snapshotPath); err != nil {
		return false, fmt.Errorf("copy the database: %w; check that %s has enough free space", err, backupDir)
	}
	encryptedKey, err := scrubSnapshot(ctx, snapshotPath)
	if err != nil {
		return false, fmt.Errorf("remove erased data from the copy: %w; check that %s has enough free space",
			err, backupDir)
	}
	if err := store.WriteFileDurably(filepath.Join(backupDir, store.BackupMarkerFile), markerText); err != nil {
		return false, err
	}
	hasMasterKey, err = copyMasterKey(dataDir, backupDir, encryptedKey)
	if err != nil {
		return false, err
	}
	return hasMasterKey, store.RenameDurably(snapshotPath, filepath.Join(backupDir, store.DatabaseFile))
}

// openSource opens the database of a data directory for reading. A backup stays unchanged, byte for byte.
func openSource(dir string) (*sqldb.SQLiteFile, error) {
	if store.IsBackup(dir) {
		return sqldb.OpenSQLiteReadOnly(filepath.Join(dir, store.DatabaseFile))
	}
	return sqldb.OpenSQLiteFile(filepath.Join(dir, store.DatabaseFile))
}

func writeSnapshot(ctx context.Context, dataDir, path string) error {
	source, err := openSource(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(source.CopyTo(ctx, path), source.Close())
}

// copyMasterKey copies the key file if it decrypts encryptedKey. The file is missing or stale if the master key is
// given as a setting.
func copyMasterKey(fromDir, toDir string, encryptedKey []byte) (isCopied bool, err error) {
	key, err := store.ReadMasterKeyFile(fromDir)
	if errors.Is(err, os.ErrPermission) {
		return false, fmt.Errorf("cannot read %s; run this as its owner", filepath.Join(fromDir, store.MasterKeyFile))
	}
	if err == nil {
		_, err = store.DecryptDataKey(key, encryptedKey)
	}
	if err != nil {
		return false, nil
	}
	return true, store.WriteFileDurably(filepath.Join(toDir, store.MasterKeyFile), key.Hex()+"\n")
}
