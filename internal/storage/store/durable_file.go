package store

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFileDurably writes a file atomically and syncs it, so that a crash cannot leave a database without its key.
func WriteFileDurably(path, text string) error {
	file, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return RenameDurably(file.Name(), path)
}

// RenameDurably syncs a file, renames it and syncs its directory.
func RenameDurably(from, to string) error {
	file, err := os.OpenFile(from, os.O_RDWR, 0) //nolint:gosec // the caller has just written it
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows cannot sync a directory, and need not
	return dir.Close()
}
