package testkit

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var sharedMariaDB struct {
	once      sync.Once
	server    *daemon
	err       error
	databases atomic.Int64
}

// CreateMariaDBDatabase creates an empty database on the server that a package's tests share, and returns root's
// configuration. The server's defaults are adverse on purpose: Latin-1, a time zone other than UTC, and READ
// UNCOMMITTED.
func CreateMariaDBDatabase(t testing.TB) *mysql.Config {
	t.Helper()
	server, install := findMariaDB(t)
	m := &sharedMariaDB
	m.once.Do(func() {
		m.server, m.err = newDaemon()
		if m.err == nil {
			AtExit(m.server.remove)
			m.err = startMariaDB(m.server, server, install)
		}
	})
	AssertNoError(t, m.err)
	config := newMariaDBConfig(m.server)
	name := "d" + strconv.FormatInt(m.databases.Add(1), 10)
	AssertNoError(t, execMySQL(config, "CREATE DATABASE "+name))
	config.DBName = name
	return config
}

// StartDedicatedMariaDB is CreateMariaDBDatabase on a server for one test, started with additional flags.
func StartDedicatedMariaDB(t testing.TB, flags ...string) *mysql.Config {
	t.Helper()
	server, install := findMariaDB(t)
	d, err := newDaemon()
	AssertNoError(t, err)
	t.Cleanup(d.remove)
	AssertNoError(t, startMariaDB(d, server, install, flags...))
	config := newMariaDBConfig(d)
	AssertNoError(t, execMySQL(config, "CREATE DATABASE app"))
	config.DBName = "app"
	return config
}

func findMariaDB(t testing.TB) (server, install string) {
	t.Helper()
	return RequireProgram(t, "mariadbd", "/usr/sbin/mariadbd"), RequireProgram(t, "mariadb-install-db")
}

func newMariaDBConfig(d *daemon) *mysql.Config {
	config := mysql.NewConfig()
	config.User = "root"
	config.Net = "tcp"
	config.Addr = d.address
	config.MultiStatements = true
	config.Logger = &mysql.NopLogger{}
	return config
}

func startMariaDB(d *daemon, server, install string, flags ...string) error {
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(d.dir, "data"), "--tmpdir=" + d.dir, "--innodb-log-file-size=16M",
		"--skip-name-resolve",
	}
	installArgs := slices.Concat(common, []string{"--auth-root-authentication-method=normal", "--skip-test-db"})
	if err := d.start(install, installArgs...); err != nil {
		return err
	}
	if err := d.cmd.Wait(); err != nil {
		return errors.Join(err, errors.New(d.output.Tail()))
	}
	defaults := []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(d.port), "--socket=" + filepath.Join(d.dir, "socket"),
		"--innodb-flush-log-at-trx-commit=0", "--character-set-server=latin1", "--default-time-zone=-05:00",
		"--transaction-isolation=READ-UNCOMMITTED",
	}
	if err := d.start(server, slices.Concat(common, defaults, flags)...); err != nil {
		return err
	}
	return d.waitUntilReady(func() error { return execMySQL(newMariaDBConfig(d), "DO 1") })
}

func execMySQL(config *mysql.Config, statement string) error {
	db, err := sql.Open("mysql", config.FormatDSN())
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(context.Background(), statement)
	return err
}
