package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres is a private server in a temporary directory.
type Postgres struct {
	Port         int
	binDir       string
	dir          string
	settings     string
	nameSequence atomic.Int64
}

// PostgresPatterns match the paths where distributions install pg_ctl outside PATH.
var PostgresPatterns = []string{"/usr/lib/postgresql/*/bin/pg_ctl", "/usr/pgsql-*/bin/pg_ctl"}

// StartPostgres initializes and starts a server with the programs in the directory of pgCtl. settings are server
// options, such as "-c fsync=off".
func StartPostgres(pgCtl, settings string) (*Postgres, error) {
	pgCtl, err := filepath.EvalSymlinks(pgCtl)
	if err != nil {
		return nil, err
	}
	p := &Postgres{binDir: filepath.Dir(pgCtl), settings: settings}
	p.Port, err = FindFreePort()
	if err != nil {
		return nil, err
	}
	p.dir, err = os.MkdirTemp("", "recado-postgres")
	if err != nil {
		return nil, err
	}
	err = p.runProgram("initdb", "--no-sync", "--auth=trust", "--username=recado", "--encoding=UTF8", "--locale=C",
		"--pgdata=data")
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

func (p *Postgres) runProgram(program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), filepath.Join(p.binDir, program), args...)
	if err := DropPrivileges(cmd, p.dir); err != nil {
		return err
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// Start starts the server, also after Crash.
func (p *Postgres) Start() error {
	options := "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400 -p " +
		strconv.Itoa(p.Port) + " " + p.settings
	return p.runProgram("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", "--options="+options)
}

// Crash stops the server with no checkpoint, so that the next start has to recover.
func (p *Postgres) Crash() error {
	return p.runProgram("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=immediate")
}

// Remove stops the server and deletes its files.
func (p *Postgres) Remove() {
	_ = p.Crash() // it may be down already
	_ = os.RemoveAll(p.dir)
}

// URL returns the address of the server's one database.
func (p *Postgres) URL() string {
	return fmt.Sprintf("postgres://recado@127.0.0.1:%d/postgres?sslmode=disable", p.Port)
}

// NewSchema creates an empty schema, and returns a URL with that schema as its search_path.
func (p *Postgres) NewSchema(ctx context.Context) (string, error) {
	conn, err := pgx.Connect(ctx, p.URL())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	schema := "s" + strconv.FormatInt(p.nameSequence.Add(1), 10)
	_, err = conn.Exec(ctx, "CREATE SCHEMA "+schema)
	return p.URL() + "&search_path=" + schema, err
}

// StartDedicatedPostgres starts a server for one test, which may crash it.
func StartDedicatedPostgres(t testing.TB) *Postgres {
	t.Helper()
	p, err := StartPostgres(RequireProgram(t, "pg_ctl", PostgresPatterns...), "")
	AssertNoError(t, err)
	t.Cleanup(p.Remove)
	return p
}

var sharedPostgres struct {
	once   sync.Once
	server *Postgres
	err    error
}

// CreatePostgresSchema creates an empty schema on the server that a package's tests share, and returns its URL.
func CreatePostgresSchema(t testing.TB) string {
	t.Helper()
	pgCtl := RequireProgram(t, "pg_ctl", PostgresPatterns...)
	sharedPostgres.once.Do(func() {
		sharedPostgres.server, sharedPostgres.err = StartPostgres(pgCtl, "-c fsync=off")
		if sharedPostgres.err == nil {
			AtExit(sharedPostgres.server.Remove)
		}
	})
	AssertNoError(t, sharedPostgres.err)
	url, err := sharedPostgres.server.NewSchema(t.Context())
	AssertNoError(t, err)
	return url
}

// CreateOwnedDatabase creates a database on the shared server, for settings that a schema cannot isolate.
// Its owner is a new role without superuser, as on a managed service, and has the database's name.
func CreateOwnedDatabase(t testing.TB) (owner, superuser Database, name string) {
	t.Helper()
	CreatePostgresSchema(t) // starts the server
	server := sharedPostgres.server
	name = "d" + strconv.FormatInt(server.nameSequence.Add(1), 10)
	conn := ConnectPostgres(t, server.URL())
	for _, statement := range []string{"CREATE ROLE " + name + " LOGIN", "CREATE DATABASE " + name + " OWNER " + name} {
		_, err := conn.Exec(t.Context(), statement)
		AssertNoError(t, err)
	}
	formatURL := func(user string) string {
		return fmt.Sprintf("postgres://%s@127.0.0.1:%d/%s?sslmode=disable", user, server.Port, name)
	}
	return Database{URL: formatURL(name)}, Database{URL: formatURL("recado")}, name
}

// ConnectPostgres returns a session without Recado's settings, until the test ends.
func ConnectPostgres(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	AssertNoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
