package sqldb

import (
	"hash/fnv"
	"time"
)

// QueryCurrentTime returns the time of the database's clock, on which all nodes agree.
func QueryCurrentTime(conn Conn) (time.Time, error) {
	sql := `SELECT CAST(unixepoch('subsec') * 1000 AS BIGINT)`
	if conn.Dialect() == DialectPostgres {
		sql = `SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
	}
	return QueryScalar[time.Time](conn, sql)
}

// HashLockName returns the second key of a PostgreSQL advisory lock. The first key is the hash of the schema name.
func HashLockName(name string) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return int64(int32(hash.Sum32())) //nolint:gosec // any 32 bits are valid
}

// AcquireAdvisoryLock takes a named exclusive lock until the transaction ends. SQLite's single writer needs none.
func AcquireAdvisoryLock(conn Conn, name string) {
	if conn.Dialect() == DialectPostgres {
		QueueExec(conn, `SELECT pg_advisory_xact_lock(hashtext(current_schema()), $1)`, HashLockName(name))
	}
}

// TerminateStalledWrites ends the PostgreSQL sessions that hold write locks on tables and have waited longer than age
// for the rest of a statement. A client that freezes while sending a large write leaves such a session, and none of
// PostgreSQL's timeouts covers it. On SQLite it does nothing.
func TerminateStalledWrites(conn Conn, age time.Duration, tables ...string) {
	if conn.Dialect() == DialectPostgres {
		QueueExec(conn, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND usename = current_user AND state = 'active'
			AND wait_event = 'ClientRead' AND query_start < clock_timestamp() - make_interval(secs => $1)
			AND pid IN (SELECT pid FROM pg_locks WHERE mode <> 'AccessShareLock'
				AND relation IN (SELECT unnest($2::text[])::regclass))`, age.Seconds(), tables)
	}
}
