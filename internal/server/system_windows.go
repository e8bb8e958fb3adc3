package server

import (
	"math"

	"golang.org/x/sys/windows"
)

func getOpenFileLimit() int { return math.MaxInt32 }

// getFreeDiskBytes returns how many more bytes this user may write to the disk of dir.
func getFreeDiskBytes(dir string) (int64, error) {
	path, err := windows.UTF16PtrFromString(dir)
	var free uint64
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	}
	return int64(free), err //nolint:gosec // no disk has 8 EiB
}
