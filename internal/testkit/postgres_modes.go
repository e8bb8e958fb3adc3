package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// EnableTLS restarts the server with the certificate and key in pemFile, which the server's user must be able to read.
func (p *Postgres) EnableTLS(t testing.TB, pemFile string) {
	t.Helper()
	p.installFile(t, pemFile, "server.key")
	p.settings += " -c ssl=on -c ssl_cert_file=server.key"
	AssertNoError(t, p.Crash())
	AssertNoError(t, p.Start())
}

// RestartAsStandby restarts the server as a read-only hot standby that has no primary.
func (p *Postgres) RestartAsStandby(t testing.TB) {
	t.Helper()
	AssertNoError(t, p.runProgram("pg_ctl", "stop", "--wait", "--pgdata=data", "--mode=fast"))
	p.installFile(t, os.DevNull, "standby.signal")
	AssertNoError(t, p.Start())
}

// installFile copies source into the data directory, as a file that is private to the server's user.
func (p *Postgres) installFile(t testing.TB, source, name string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), RequireProgram(t, "install"), "-m", "600", source, filepath.Join("data", name))
	AssertNoError(t, DropPrivileges(cmd, p.dir))
	AssertNoError(t, cmd.Run())
}

// StartPgBouncer starts PgBouncer in transaction mode in front of the server, and returns its URL. Its pool is
// small, so that one client's transactions run on different sessions.
func (p *Postgres) StartPgBouncer(t testing.TB) string {
	t.Helper()
	program := RequireProgram(t, "pgbouncer", "/usr/sbin/pgbouncer")
	d, err := newDaemon()
	AssertNoError(t, err)
	t.Cleanup(d.remove)
	settings := fmt.Sprintf(`[databases]
recado = host=127.0.0.1 port=%d dbname=postgres user=recado
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 6
server_round_robin = 1
`, p.Port, d.port)
	AssertNoError(t, os.WriteFile(filepath.Join(d.dir, "pgbouncer.ini"), []byte(settings), 0o644))
	AssertNoError(t, d.start(program, "pgbouncer.ini"))
	AssertNoError(t, d.waitUntilReady(func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", d.address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return "postgres://recado@" + d.address + "/recado?sslmode=disable"
}
