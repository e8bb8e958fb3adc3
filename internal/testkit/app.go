package testkit

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/server"
)

// AllowLoopback is the flag that lets a server deliver to the tests' receivers.
const AllowLoopback = "--allow-network=127.0.0.0/8"

// App is an in-process server with a clock that the test controls.
type App struct {
	Platform
	Database Database
	Clock    *clock.Clock
	Log      *Buffer

	server *server.Server
	stop   func()
}

// RunWithApp runs test on SQLite and on PostgreSQL, each time with a new server that may deliver to loopback.
func RunWithApp(t *testing.T, test func(*testing.T, *App), flags ...string) {
	t.Helper()
	RunOnBothDatabases(t, func(t *testing.T, db Database) { test(t, StartApp(t, db, flags...)) })
}

// StartApp starts a server that may deliver to loopback, and stops it when the test ends.
func StartApp(t testing.TB, db Database, flags ...string) *App {
	t.Helper()
	return StartAppWithEnvironment(t, db, server.Environment{}, slices.Concat([]string{AllowLoopback}, flags)...)
}

// StartAppWithEnvironment is StartApp with a custom env and without AllowLoopback. The test fails if the server logs an
// error.
func StartAppWithEnvironment(t testing.TB, db Database, env server.Environment, flags ...string) *App {
	t.Helper()
	flags = slices.Concat(db.Flags(), []string{"--shutdown-timeout=2s", "--log-level=debug"}, flags)
	settings, err := server.ParseSettings(flags...)
	AssertNoError(t, err)
	if env.Clock == nil {
		env.Clock = &clock.Clock{}
	}
	app := &App{Database: db, Clock: env.Clock, Log: &Buffer{}}
	env.Log = settings.NewLogger(app.Log)
	env.Version = "test"
	app.server, err = server.Start(t.Context(), settings, env)
	AssertNoError(t, err)
	app.Platform = NewPlatform(t, app.server.URL)
	app.stop = sync.OnceFunc(func() {
		app.http.CloseIdleConnections()
		if err := app.server.Stop(context.Background()); err != nil {
			t.Errorf("stop the server: %v", err)
		}
		if strings.Contains(app.Log.String(), "level="+slog.LevelError.String()) || t.Failed() {
			t.Errorf("server log:\n%s", app.Log.Tail())
		}
	})
	t.Cleanup(app.stop)
	return app
}

// Stop stops the server as SIGTERM would.
func (a *App) Stop() { a.stop() }

// LoopbackResolver resolves every host name to 127.0.0.1 without a DNS query.
type LoopbackResolver struct{}

// LookupNetIP returns 127.0.0.1.
func (LoopbackResolver) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}
