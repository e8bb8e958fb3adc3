package sqldb

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

var errDiskFull = errors.New("disk full")

// plainFile is a vfs.File over an os.File, without locking.
type plainFile struct {
	vfs.File
	file          *os.File
	writeCount    int
	failingWrite  int    // the value of writeCount at which WriteAt fails; 0 for none
	syncedContent []byte // as of the last Sync
}

func newPlainFile(t *testing.T) *plainFile {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "wal"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return &plainFile{file: file}
}

func (f *plainFile) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }
func (f *plainFile) Truncate(size int64) error                  { return f.file.Truncate(size) }
func (f *plainFile) Size() (int64, error)                       { return f.file.Seek(0, io.SeekEnd) }
func (f *plainFile) Close() error                               { return f.file.Close() }

func (f *plainFile) WriteAt(p []byte, offset int64) (int, error) {
	f.writeCount++
	if f.writeCount == f.failingWrite {
		return 0, errDiskFull
	}
	return f.file.WriteAt(p, offset)
}

func (f *plainFile) Sync(vfs.SyncFlag) error {
	f.syncedContent = f.readContent()
	return nil
}

// readContent omits trailing zeros, which preallocation adds.
func (f *plainFile) readContent() []byte {
	content, _ := os.ReadFile(f.file.Name())
	return bytes.TrimRight(content, "\x00")
}

// newWALWithBufferedBytes returns a WAL in a commit, which has buffered "abcd" at offset 0.
func newWALWithBufferedBytes(t *testing.T) (*bufferedWAL, *plainFile) {
	t.Helper()
	file := newPlainFile(t)
	wal := &bufferedWAL{File: file, isBuffering: true}
	err := errors.Join(writeText(wal, "ab", 0), writeText(wal, "cd", 2))
	if err != nil || file.writeCount != 0 {
		t.Fatalf("contiguous writes: error = %v, file writes = %d, expected neither", err, file.writeCount)
	}
	return wal, file
}

func writeText(file vfs.File, text string, offset int64) error {
	_, err := file.WriteAt([]byte(text), offset)
	return err
}

var flushingOperations = map[string]func(*bufferedWAL) error{
	"sync":              func(wal *bufferedWAL) error { return wal.Sync(vfs.SYNC_FULL) },
	"truncate":          func(wal *bufferedWAL) error { return wal.Truncate(100) },
	"close":             (*bufferedWAL).Close,
	"write after a gap": func(wal *bufferedWAL) error { return writeText(wal, "x", 5) },
	"overlapping write": func(wal *bufferedWAL) error { return writeText(wal, "x", 3) },
	"read": func(wal *bufferedWAL) error {
		_, err := wal.ReadAt(make([]byte, 4), 0)
		return err
	},
	"size": func(wal *bufferedWAL) error {
		_, err := wal.Size()
		return err
	},
}

func TestBufferedWALFlushesBeforeOtherOperations(t *testing.T) {
	for name, operation := range flushingOperations {
		t.Run(name, func(t *testing.T) {
			wal, file := newWALWithBufferedBytes(t)
			err := operation(wal)
			if content := file.readContent(); err != nil || string(content) != "abcd" {
				t.Errorf("content = %q, error = %v, expected abcd", content, err)
			}
		})
	}
}

func TestBufferedWALReportsWriteErrorUntilCommitEnds(t *testing.T) {
	for name, operation := range flushingOperations {
		t.Run(name, func(t *testing.T) {
			wal, file := newWALWithBufferedBytes(t)
			file.failingWrite = 1
			if err := operation(wal); !errors.Is(err, errDiskFull) {
				t.Errorf("error = %v, expected errDiskFull", err)
			}
			if err := wal.Sync(vfs.SYNC_FULL); !errors.Is(err, errDiskFull) {
				t.Errorf("error of a later sync = %v, expected errDiskFull", err)
			}
			wal.stopBuffering()
			if err := wal.Sync(vfs.SYNC_FULL); err != nil {
				t.Errorf("error after the commit = %v, expected none", err)
			}
		})
	}
}

func TestBufferedWALFlushesWhenBufferIsFull(t *testing.T) {
	wal, file := newWALWithBufferedBytes(t)
	_, err := wal.WriteAt(bytes.Repeat([]byte("e"), maxWALBufferBytes-4), 4)
	err = errors.Join(err, writeText(wal, "f", maxWALBufferBytes))
	if size := len(file.readContent()); err != nil || size != maxWALBufferBytes {
		t.Errorf("flushed bytes = %d, error = %v, expected %d", size, err, maxWALBufferBytes)
	}
}

func TestBufferedWALDiscardsBytesOfFailedCommit(t *testing.T) {
	wal, file := newWALWithBufferedBytes(t)
	wal.stopBuffering()
	if err := wal.Close(); err != nil || file.writeCount != 0 {
		t.Errorf("error = %v, file writes = %d, expected neither", err, file.writeCount)
	}
}

func TestBufferedWALIgnoresFailedPreallocation(t *testing.T) {
	wal, file := newWALWithBufferedBytes(t)
	file.failingWrite = 2
	if err := wal.Sync(vfs.SYNC_FULL); err != nil || file.writeCount != 2 || string(file.syncedContent) != "abcd" {
		t.Errorf("error = %v, file writes = %d, synced = %q", err, file.writeCount, file.syncedContent)
	}
}

func TestBufferedWALIsUsedBySQLiteCommits(t *testing.T) {
	db, _ := openTestDatabase(t)
	mustWrite(t, db, `CREATE TABLE notes (body TEXT)`)
	writer := <-db.writer
	defer func() { db.writer <- writer }()
	file, err := writer.conn.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	if wal, ok := file.(*bufferedWAL); !ok || cap(wal.buffer) == 0 || wal.isBuffering {
		t.Errorf("journal is a %T, error = %v, expected a bufferedWAL that buffered only during the commit", file, err)
	}
}

func TestBufferedWALMatchesPlainFile(t *testing.T) {
	const maxOffset = 256
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		file, reference := newPlainFile(t), newPlainFile(t)
		wal := &bufferedWAL{File: file}
		var writeOffset int64
		for step := range 200 {
			var err error
			isEqual := true
			offset := rng.Int64N(maxOffset)
			switch rng.IntN(10) {
			case 0: // the end of a commit
				err = wal.Sync(vfs.SYNC_FULL)
				isEqual = bytes.Equal(file.syncedContent, reference.readContent())
				wal.stopBuffering()
			case 1, 2:
				wal.isBuffering = true
			case 3:
				err = errors.Join(wal.Truncate(offset), reference.Truncate(offset))
			case 4:
				var actual, expected [maxOffset]byte // past the end of a file they stay zero, like preallocated bytes
				_, _ = wal.ReadAt(actual[:], offset)
				_, _ = reference.ReadAt(expected[:], offset)
				isEqual = actual == expected
			case 5:
				actual, _ := wal.Size()
				expected, _ := reference.Size()
				isEqual = actual >= expected
			case 6:
				writeOffset = offset
			default:
				data := bytes.Repeat([]byte{byte(step + 1)}, 1+rng.IntN(32))
				err = errors.Join(writeText(wal, string(data), writeOffset), writeText(reference, string(data), writeOffset))
				writeOffset += int64(len(data))
			}
			if err != nil || !isEqual {
				t.Fatalf("seed %d, step %d: error = %v, equal to the plain file = %t", seed, step, err, isEqual)
			}
		}
		if err := wal.Close(); err != nil || !bytes.Equal(file.readContent(), reference.readContent()) {
			t.Fatalf("seed %d: the closed file differs from the plain file, error = %v", seed, err)
		}
	}
}
