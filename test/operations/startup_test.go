package operations_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

const otherMasterKey = "ffeeddccbbaa99887766554433221100ffeeddccbbaa99887766554433221100"

func buildServeArgs(db testkit.Database, flags ...string) []string {
	return slices.Concat([]string{"serve"}, db.Flags(), flags)
}

func TestStartupFailsOnInvalidSetting(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "notes.txt")
	testkit.AssertNoError(t, os.WriteFile(file, []byte("not a certificate"), 0o600))
	// It accepts connections and closes them, like a proxy whose database is down.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.AssertNoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	const password = "never-shown"
	database := "--database=postgres://user:" + password + "@" + listener.Addr().String() + "/recado"

	for expectedMessage, flags := range map[string][]string{
		"choose another address with --listen": {"--listen=" + listener.Addr().String()},
		`did you mean "--retention"`:           {"--retension=1d"},
		"such as 500ms, 10s, 24h or 30d":       {"--retention=a month"},
		"24 characters or more":                {"--admin-key=" + password},
		"expected 64 hex digits":               {"--master-key=" + password},
		"--allow-network":                      {"--allow-network=intranet"},
		"holds no PEM certificate":             {"--ca-file=" + file},
		"--egress-proxy must be a URL":         {"--egress-proxy=user:" + password + "@127.0.0.1"},
		"--public-url must be an origin":       {"--public-url=webhooks.example.com"},
		`must be one of "text","json"`:         {"--log-format=xml"},
		"--max-connections must be at least":   {"--max-connections=0"},
		"choose a writable --data-dir":         {"--data-dir=" + filepath.Join(file, "data")},
		"--database must be a postgres:// URL": {"--database=mysql://user:" + password + "@127.0.0.1/recado"},
		"--database needs --master-key":        {database},
		"that PostgreSQL is running":           {database, "--master-key=" + testkit.MasterKey},
	} {
		line := assertCommandFails(t, expectedMessage, buildServeArgs(testkit.NewSQLiteDatabase(t), flags...)...)
		if strings.Contains(line, password) {
			t.Errorf("the error contains a secret: %s", line)
		}
	}
}

func TestStartupFailsOnWrongMasterKeyOrNewerSchema(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		testkit.StartApp(t, db).Stop()
		assertCommandFails(t, "give the correct one as --master-key", buildServeArgs(db, "--master-key="+otherMasterKey)...)
		testkit.Exec(t, db.Open(t), `INSERT INTO schema_version (version) VALUES (9999)`)
		assertCommandFails(t, "run a newer recado, or restore a backup", buildServeArgs(db)...)
	})
}

func TestStartupFailsOnLockedDataDirectory(t *testing.T) {
	t.Parallel()
	db := testkit.NewSQLiteDatabase(t)
	first := testkit.StartProcess(t, db)
	assertCommandFails(t, "stop it, choose another --data-dir", buildServeArgs(db)...)
	first.CreateWorkspace("acme").Publish()

	first.Kill() // must release the lock
	testkit.StartProcess(t, db).Get("/admin/v1/workspaces/acme").AssertStatus(http.StatusOK)
}

func TestStartupFailsOnMissingKeyOrCorruptDatabase(t *testing.T) {
	t.Parallel()
	db := testkit.NewSQLiteDatabase(t)
	testkit.StartApp(t, db).Stop()
	testkit.AssertNoError(t, os.Remove(filepath.Join(db.Dir, store.MasterKeyFile)))
	assertCommandFails(t, "restore that file", buildServeArgs(db)...)
	garbage := []byte(strings.Repeat("damage", 1000))
	testkit.AssertNoError(t, os.WriteFile(filepath.Join(db.Dir, store.DatabaseFile), garbage, 0o600))
	assertCommandFails(t, "restore a backup", buildServeArgs(db)...)
}
