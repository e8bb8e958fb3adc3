//go:build unix

package server

import (
	"math"

	"golang.org/x/sys/unix"
)

// getOpenFileLimit returns how many files the process may open. Go has already raised that as far as it can.
func getOpenFileLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32)) //nolint:gosec // it has just been capped
}

// getFreeDiskBytes returns how many more bytes an ordinary user may write to the disk of dir.
func getFreeDiskBytes(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	//nolint:gosec,unconvert // the types differ by system, and no disk has 8 EiB
	return int64(stat.Bavail) * int64(stat.Bsize), err
}
