package testkit

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Disk is a resizable tmpfs, so that a test can make writes fail with ENOSPC.
type Disk struct {
	Dir string
}

const defaultDiskBytes = 4 << 30

// NewDisk mounts a tmpfs of defaultDiskBytes until the test ends. It requires root.
func NewDisk(t testing.TB) (*Disk, error) {
	t.Helper()
	dir, err := os.MkdirTemp("", "recado-disk") //nolint:usetesting // a database server's user must be able to reach it
	AssertNoError(t, err)
	t.Cleanup(func() { _ = os.Remove(dir) })
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=0700", defaultDiskBytes)); err != nil {
		return nil, fmt.Errorf("mount tmpfs at %s: %w", dir, err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return &Disk{Dir: dir}, nil
}

// SetFreeBytes resizes the disk so that freeBytes are free.
func (d *Disk) SetFreeBytes(freeBytes int64) (err error) {
	for range 100 {
		var stat unix.Statfs_t
		if err := unix.Statfs(d.Dir, &stat); err != nil {
			return err
		}
		blockSize := int64(stat.Bsize) //nolint:unconvert // Bsize is int32 on some architectures
		size := int64(stat.Blocks-stat.Bfree)*blockSize + freeBytes
		// EINVAL means that the files have grown beyond size since Statfs. A size of 0 would mean no limit.
		err = unix.Mount("", d.Dir, "", unix.MS_REMOUNT, fmt.Sprintf("size=%d", max(size, 1)))
		if !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return err
}

// RestoreFreeSpace resizes the disk so that defaultDiskBytes are free.
func (d *Disk) RestoreFreeSpace() error { return d.SetFreeBytes(defaultDiskBytes) }
