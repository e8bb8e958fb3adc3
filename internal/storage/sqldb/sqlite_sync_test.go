package sqldb

import (
	"maps"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

type syncCall struct{ isWAL, isFull bool }

// syncRecorder is a VFS that records the sync flags that SQLite requests.
type syncRecorder struct {
	vfs.VFS
	mu    sync.Mutex
	calls map[syncCall]bool
}

func (r *syncRecorder) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(r.VFS, name, flags)
	return recordedFile{file, r, flags&vfs.OPEN_WAL != 0}, opened, err
}

type recordedFile struct {
	vfs.File
	recorder *syncRecorder
	isWAL    bool
}

func (f recordedFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

func (f recordedFile) Sync(flags vfs.SyncFlag) error {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	f.recorder.calls[syncCall{f.isWAL, flags&vfs.SYNC_FULL == vfs.SYNC_FULL}] = true
	return f.File.Sync(flags)
}

// The macOS VFS uses F_FULLFSYNC only for SYNC_FULL. SQLite passes the same flags on every system.
func TestSQLiteRequestsFullSyncForCommitsAndCheckpoints(t *testing.T) {
	recorder := &syncRecorder{VFS: vfs.Find(""), calls: map[syncCall]bool{}}
	defer vfs.Register(bufferedVFSName, vfs.Find(bufferedVFSName))
	vfs.Register(bufferedVFSName, bufferedVFS{recorder})

	db, err := OpenSQLite(filepath.Join(t.TempDir(), "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	err = db.Write(t.Context(), func(conn Conn) error {
		conn.Queue(Statement{SQL: `CREATE TABLE blobs AS SELECT zeroblob($1 * 4096)`, Args: []any{checkpointPages}})
		return nil
	})
	if closeErr := db.Close(); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	expected := map[syncCall]bool{{isWAL: true, isFull: true}: true, {isWAL: false, isFull: true}: true}
	if !maps.Equal(recorder.calls, expected) {
		t.Errorf("sync calls = %+v, expected %+v", recorder.calls, expected)
	}
}
