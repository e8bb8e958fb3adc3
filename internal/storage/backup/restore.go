package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/recado-dev/recado/internal/storage/migrations"
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
)

// Restore copies a backup of any supported schema version into a new or empty data directory, with its master key if
// it has the correct one. It does not migrate, and opens the backup's files only for reading.
// The database file is written last, and until then no server starts on dataDir.
func Restore(ctx context.Context, backupDir, dataDir string) (hasMasterKey bool, err error) {
	_, err = os.Stat(filepath.Join(backupDir, store.DatabaseFile))
	if err != nil {
		return false, fmt.Errorf("%w; name a readable directory that recado backup made", err)
	}
	releaseBackup, err := lockRestoreSource(backupDir)
	if err != nil {
		return false, err
	}
	defer releaseBackup()
	if err := checkRestoreTarget(dataDir); err != nil { // before locking, which changes the directory
		return false, err
	}
	release, err := store.LockDataDir(dataDir)
	if err != nil {
		return false, err
	}
	defer release() //nolint:errcheck // the operating system releases the lock at exit
	// A server may have run between the first check and the lock.
	if err := checkRestoreTarget(dataDir); err != nil {
		return false, err
	}

	staging := filepath.Join(dataDir, store.RestoreStagingDirectory)
	databasePath := filepath.Join(dataDir, store.DatabaseFile)
	removeIncomplete := func() error {
		if !store.FileExists(databasePath) {
			_ = os.Remove(filepath.Join(dataDir, store.MasterKeyFile))
		}
		return os.RemoveAll(staging)
	}
	if err := errors.Join(removeIncomplete(), os.Mkdir(staging, 0o700)); err != nil {
		return false, err
	}
	defer removeIncomplete() //nolint:errcheck // the next restore tries again
	if err := copyDatabaseFiles(ctx, backupDir, staging); err != nil {
		return false, fmt.Errorf("copy the database: %w; check that %s has enough free space", err, dataDir)
	}
	encryptedKey, err := verifyDatabase(ctx, staging)
	if err != nil {
		return false, fmt.Errorf("check the backup %s: %w", backupDir, err)
	}
	hasMasterKey, err = copyMasterKey(backupDir, dataDir, encryptedKey)
	if err != nil {
		return false, err
	}
	return hasMasterKey, store.RenameDurably(filepath.Join(staging, store.DatabaseFile), databasePath)
}

// lockRestoreSource excludes servers from a source that has been served, whose files would change during the copy.
func lockRestoreSource(dir string) (release func(), err error) {
	lock := flock.New(filepath.Join(dir, store.LockFile), flock.SetFlag(os.O_RDONLY))
	isLocked, err := lock.TryRLock()
	if err == nil && !isLocked {
		return nil, fmt.Errorf("another recado is using %s; stop it, or use recado backup to copy it", dir)
	}
	return func() { _ = lock.Unlock() }, nil // normally there is no lock file
}

func checkRestoreTarget(dataDir string) error {
	ignored := []string{store.LockFile, "lost+found", store.RestoreStagingDirectory}
	if store.FileExists(filepath.Join(dataDir, store.RestoreStagingDirectory)) {
		ignored = append(ignored, store.MasterKeyFile) // from a restore that was killed
	}
	entries, _ := os.ReadDir(dataDir) // LockDataDir reports an unusable directory
	for _, entry := range entries {
		if !slices.Contains(ignored, entry.Name()) {
			return fmt.Errorf("%s is not empty (it has %s); stop its server and move the directory, "+
				"or choose another --data-dir", dataDir, entry.Name())
		}
	}
	return nil
}

// copyDatabaseFiles includes the WAL, which a backup has if an older release served it and was killed.
func copyDatabaseFiles(ctx context.Context, fromDir, toDir string) error {
	for _, name := range []string{store.DatabaseFile, store.DatabaseFile + "-wal"} {
		err := copyFile(ctx, filepath.Join(fromDir, name), filepath.Join(toDir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyFile(ctx context.Context, fromPath, toPath string) error {
	source, err := os.Open(fromPath) //nolint:gosec // the operator names the directory
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(toPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // as above
	if err != nil {
		return err
	}
	const chunkBytes = 16 << 20 // between checks of ctx
	for err == nil && ctx.Err() == nil {
		_, err = io.CopyN(target, source, chunkBytes)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, ctx.Err(), target.Close())
}

// verifyDatabase checks the copy in dir, merges its WAL into it, and returns its encrypted data key.
func verifyDatabase(ctx context.Context, dir string) (encryptedKey []byte, err error) {
	file, err := sqldb.OpenSQLiteFile(filepath.Join(dir, store.DatabaseFile))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	conn := file.Read(ctx)
	sqldb.QueueExec(conn, `PRAGMA wal_checkpoint(TRUNCATE)`) // Close would not report a failure
	result, err := sqldb.QueryScalar[string](conn, `PRAGMA quick_check(1)`)
	if err != nil {
		return nil, err
	}
	if result != "ok" {
		return nil, fmt.Errorf("the database is corrupt (%s); use another backup", result)
	}
	_, err = migrations.GetVersion(conn)
	if err != nil {
		return nil, err
	}
	return store.GetEncryptedDataKey(conn)
}
