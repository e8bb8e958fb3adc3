package sqldb

import (
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// checkpointPages is the WAL size that triggers a checkpoint. A larger WAL merges more writes to the same page.
	checkpointPages = 8000
	// restartTimeout is how long a checkpoint may block writers while it waits for readers to release the WAL.
	restartTimeout = 50 * time.Millisecond
	// minTruncationInterval bounds the cost of truncating: the WAL has to grow again after each.
	minTruncationInterval = time.Second
)

// sendSignal signals a channel of capacity 1 without blocking.
func sendSignal(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// runCheckpoints resets the WAL on request, until checkpointDue is closed. A failure leaves the WAL unchanged.
func (db *SQLite) runCheckpoints(c *sqliteConn) {
	defer close(db.checkpointerDone)
	defer c.close()
	_ = c.conn.BusyTimeout(restartTimeout)
	truncationDue := db.truncationDue // nil while intervalElapsed is pending
	var intervalElapsed <-chan time.Time
	for {
		select {
		case _, isOpen := <-db.checkpointDue:
			if !isOpen {
				return
			}
			_ = db.resetWAL(c, sqlite3.CHECKPOINT_RESTART) // the next commit requests it again
		case <-truncationDue:
			err := db.resetWAL(c, sqlite3.CHECKPOINT_TRUNCATE)
			if err != nil {
				sendSignal(db.truncationDue) // a reader, such as a backup, still uses the WAL
			}
			truncationDue = nil
			intervalElapsed = time.After(minTruncationInterval)
		case <-intervalElapsed:
			truncationDue = db.truncationDue
		}
	}
}

// resetWAL runs a passive checkpoint concurrently with writes, then blocks the writer for the remaining pages, because
// the WAL restarts only after a complete checkpoint.
func (db *SQLite) resetWAL(c *sqliteConn, mode sqlite3.CheckpointMode) error {
	_, _, err := c.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_PASSIVE)
	if err != nil {
		return err
	}
	writer := <-db.writer
	defer func() { db.writer <- writer }()
	_, _, err = c.conn.WALCheckpoint("main", mode)
	select {
	case <-db.checkpointDue: // a stale request, for the WAL that was just reset
	default:
	}
	return err
}
