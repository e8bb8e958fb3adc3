package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// The entries of a data directory.
const (
	DatabaseFile     = "recado.db"
	MasterKeyFile    = "master.key"
	LockFile         = "lock"
	BackupMarkerFile = "recado-backup.txt"
	// RestoreStagingDirectory is inside the data directory, which may be a mount point or have a read-only parent.
	RestoreStagingDirectory = "unfinished-restore"
)

// RequireDatabaseFile returns an error unless dataDir has a database file.
func RequireDatabaseFile(dataDir string) error {
	_, err := os.Stat(filepath.Join(dataDir, DatabaseFile))
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as the user that runs the server", err)
	} else if err != nil {
		return fmt.Errorf("%s holds no Recado database; check --data-dir", dataDir)
	}
	return nil
}

// LockDataDir creates dir if necessary, restricts it to its owner, and locks it against other processes.
func LockDataDir(dir string) (unlock func() error, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose a writable --data-dir", err)
	}
	if err := os.Chmod(dir, 0o700); err != nil { //nolint:gosec // a directory must be searchable
		return nil, fmt.Errorf("%w; --data-dir must belong to the user that runs recado", err)
	}
	lock := flock.New(filepath.Join(dir, LockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w; choose a writable --data-dir", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("another recado is using %s; stop it, choose another --data-dir, "+
			"or use --database for several nodes", dir)
	}
	return lock.Unlock, nil
}

// FileExists reports whether path exists. It does not follow a symbolic link.
func FileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsBackup reports whether dir is a backup, which must not be modified.
func IsBackup(dir string) bool {
	return FileExists(filepath.Join(dir, BackupMarkerFile)) || isUnmarkedBackup(dir)
}

// isUnmarkedBackup recognizes a backup that the release of schema version 1 made and that was never served. It has no
// lock file, but neither has a manually copied data directory, so the header decides:
// https://sqlite.org/fileformat2.html
func isUnmarkedBackup(dir string) bool {
	if FileExists(filepath.Join(dir, LockFile)) || FileExists(filepath.Join(dir, DatabaseFile+"-wal")) {
		return false
	}
	file, err := os.Open(filepath.Join(dir, DatabaseFile)) //nolint:gosec // the operator's own directory
	if err != nil {
		return false
	}
	defer file.Close()
	var header [100]byte
	if _, err := io.ReadFull(file, header[:]); err != nil {
		return false
	}
	const (
		// Creating version 1 leaves this schema cookie, and each VACUUM INTO adds one.
		version1SchemaCookie = 47
		// The backup command wrote the copy three times, and each server that opens it adds at least one.
		unservedChangeCounter = 3
	)
	changeCounter := binary.BigEndian.Uint32(header[24:])
	schemaCookie := binary.BigEndian.Uint32(header[40:])
	userVersion := binary.BigEndian.Uint32(header[60:])
	return userVersion == 0 && schemaCookie > version1SchemaCookie && changeCounter == unservedChangeCounter
}

// checkWritableDirectory returns an error if dir must not be used as a data directory.
func checkWritableDirectory(dir string) error {
	if IsBackup(dir) {
		return fmt.Errorf("%s is a backup, which this command would change; "+
			"restore it with: recado restore %s --data-dir NEW_DIRECTORY", dir, quotePath(dir))
	}
	if FileExists(filepath.Join(dir, RestoreStagingDirectory)) && !FileExists(filepath.Join(dir, DatabaseFile)) {
		return fmt.Errorf("a restore into %s has not finished; wait for it, or run recado restore again", dir)
	}
	return nil
}

// quotePath quotes a path for a command line if it needs that. Double quotes work in the shells of every system.
func quotePath(path string) string {
	if strings.ContainsAny(path, " \t#&;()<>|'*?[") {
		return `"` + path + `"`
	}
	return path
}
