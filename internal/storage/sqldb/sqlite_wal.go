package sqldb

import (
	"errors"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// SQLite writes each page of a commit to the WAL with two system calls, which cost more than the sync that follows.
// bufferedVFS merges the writes of a commit into one.
const (
	bufferedVFSName       = "recado-buffered-wal"
	maxWALBufferBytes     = 1 << 20
	walPreallocationBytes = 1 << 20
)

func init() { vfs.Register(bufferedVFSName, bufferedVFS{vfs.Find("")}) }

type bufferedVFS struct{ vfs.VFS }

func (fs bufferedVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(fs.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &bufferedWAL{File: file}
	}
	return file, opened, err
}

// bufferedWAL is a WAL file that buffers contiguous writes, but only during a commit. That is safe because, with
// synchronous = FULL, SQLite syncs the WAL before it lets any reader see the commit.
type bufferedWAL struct {
	vfs.File
	isBuffering  bool
	fileSize     int64 // as last observed
	bufferOffset int64 // the file offset of buffer[0]
	buffer       []byte
	writeErr     error // a failed flush loses the buffer, so every later flush of the commit fails too
}

// commit commits the connection's transaction, with WAL buffering enabled.
func (c *sqliteConn) commit() error {
	file, _ := c.conn.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER) // without it the commit is only slower
	if wal, ok := file.(*bufferedWAL); ok {
		wal.isBuffering = true
		defer wal.stopBuffering()
	}
	return c.run(Statement{SQL: "COMMIT"})
}

// stopBuffering discards unflushed bytes. They belong to a failed commit, and must not be written after the write lock
// is released.
func (f *bufferedWAL) stopBuffering() {
	f.isBuffering = false
	f.buffer = f.buffer[:0]
	f.writeErr = nil
}

func (f *bufferedWAL) WriteAt(p []byte, offset int64) (int, error) {
	if offset == 0 {
		f.fileSize = 0 // the WAL restarts, and the checkpointer may have truncated it
	}
	if !f.isBuffering {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.bufferOffset+int64(len(f.buffer)) || len(f.buffer) >= maxWALBufferBytes {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.bufferOffset = offset
	}
	f.buffer = append(f.buffer, p...)
	return len(p), nil
}

func (f *bufferedWAL) flush() error {
	if f.writeErr != nil || len(f.buffer) == 0 {
		return f.writeErr
	}
	_, f.writeErr = f.File.WriteAt(f.buffer, f.bufferOffset)
	end := f.bufferOffset + int64(len(f.buffer))
	f.buffer = f.buffer[:0]
	if f.writeErr == nil && end > f.fileSize {
		f.preallocate(end)
	}
	return f.writeErr
}

// preallocate appends zeros, which SQLite treats as the end of the WAL, if the file ends at end.
// Syncing a write that extends a file takes twice as long as syncing one that does not.
func (f *bufferedWAL) preallocate(end int64) {
	size, err := f.File.Size()
	if err != nil {
		return
	}
	f.fileSize = size
	if size == end {
		written, _ := f.File.WriteAt(make([]byte, walPreallocationBytes), end) // on a full disk, the commit may still fit
		f.fileSize += int64(written)
	}
}

func (f *bufferedWAL) Close() error { return errors.Join(f.flush(), f.File.Close()) }

func (f *bufferedWAL) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *bufferedWAL) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *bufferedWAL) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *bufferedWAL) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
