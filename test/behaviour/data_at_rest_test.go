package behaviour_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/testkit"
)

// dumpDatabase returns every value of every table, one on each line.
func dumpDatabase(t *testing.T, db sqldb.DB) string {
	t.Helper()
	queryValues := func(sql string) (values []string) {
		conn := db.Read(t.Context())
		conn.Queue(sqldb.Statement{SQL: sql, Scan: func(row sqldb.Row) error {
			for _, value := range row {
				values = append(values, fmt.Sprintf("%s", value))
			}
			return nil
		}})
		testkit.AssertNoError(t, conn.Flush())
		return values
	}
	listTablesSQL := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if db.Read(t.Context()).Dialect() == sqldb.DialectPostgres {
		listTablesSQL = `SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()`
	}
	var allValues []string
	for _, table := range queryValues(listTablesSQL) {
		allValues = append(allValues, queryValues("SELECT * FROM "+table)...)
	}
	return strings.Join(allValues, "\n")
}

func TestSecretsAreNotStoredOrLoggedInPlaintext(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		app.PutEventType("patient.seen", M{"sensitive": true})
		receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
			_, _ = fmt.Fprint(w, request.Header.Get("X-Key"), " ", request.Header.Get("Authorization"))
		})
		acme.Client = acme.WithHeader("Idempotency-Key", "stores the response")
		sub := acme.Subscribe(strings.Replace(receiver.URL, "://", "://user:the-password@", 1),
			M{"headers": M{"X-Key": "the-header-value"}})
		rotated := sub.Post(sub.Path+"/rotate-secret", nil).AssertStatus(http.StatusOK).GetString("data.secret")
		adminToken := app.Post("/admin/v1/admin-keys", nil).AssertStatus(http.StatusCreated).GetString("data.token")
		acme.Publish(M{"data": M{"name": "ordinary-data"}})
		sub.WaitForAttempts(1)
		acme.Publish(M{"type": "patient.seen", "data": M{"name": "sensitive-data"}})
		sub.WaitForAttempts(2)[0].AssertEqual("request_payload.data_omitted", "sensitive")
		app.PutEventType("patient.seen", M{"sensitive": false})
		sub.WaitForAttempts(2)[0].AssertAbsent("request_payload.data")

		stored := dumpDatabase(t, app.Database.Open(t))
		logged := app.Log.String()
		testkit.AssertEqual(t, "database contains non-sensitive data", strings.Contains(stored, "ordinary-data"), true)
		testkit.AssertEqual(t, "ordinary data in the log", strings.Contains(logged, "ordinary-data"), false)
		secrets := []string{
			"the-password", base64.StdEncoding.EncodeToString([]byte("user:the-password")), "the-header-value", "sensitive-data",
			testkit.AdminKey,
		}
		for _, token := range []string{sub.Secret, rotated, adminToken, acme.Header.Get("Authorization"), testkit.MasterKey} {
			digits := token[len(token)-64:]
			raw, err := hex.DecodeString(digits)
			testkit.AssertNoError(t, err)
			secrets = append(secrets, digits, string(raw))
		}
		for _, secret := range secrets {
			if strings.Contains(stored+logged, secret) {
				t.Errorf("secret %q appears in the database or the log", secret)
			}
		}
	})
}

func TestSQLiteFilesRetainNoDeletedData(t *testing.T) {
	t.Parallel()
	const marker = "removed-marker "
	for name, remove := range map[string]func(*testkit.App, testkit.Workspace){
		"erasure": func(app *testkit.App, acme testkit.Workspace) {
			app.Post(acme.AdminPath+"/erase", M{"resource": M{"type": "contact", "id": "c1"}}).AssertStatus(http.StatusAccepted)
		},
		"workspace deletion": func(app *testkit.App, acme testkit.Workspace) {
			app.Delete(acme.AdminPath).AssertStatus(http.StatusNoContent)
		},
		"retention": func(app *testkit.App, _ testkit.Workspace) {
			testkit.WaitUntil(app.T, "the event to expire", func() bool {
				app.Clock.Advance(31 * 24 * time.Hour)
				return len(app.Database.FindFilesContaining(app.T, marker)) == 0
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
			receiver := testkit.NewReceiver(t)
			receiver.RespondWith(http.StatusOK, strings.Repeat(marker, 100))
			acme := app.CreateWorkspace("acme")
			sub := acme.Subscribe(receiver.URL)
			acme.Publish(M{
				"resource": M{"id": "c1"}, "author": M{"kind": "member", "id": "m1", "name": marker + "name"},
				"data": M{"text": strings.Repeat(marker, 2000)},
			})
			sub.WaitForAttempts(1)
			// This event keeps the freed pages below the fraction of the file that triggers a vacuum.
			app.CreateWorkspace("other").Publish(M{"data": M{"text": strings.Repeat("x", 900_000)}})
			testkit.AssertEqual(t, "a file contains the marker", len(app.Database.FindFilesContaining(t, marker)) > 0, true)

			remove(app, acme)
			testkit.WaitUntil(t, "no file to contain the marker", func() bool {
				return len(app.Database.FindFilesContaining(t, marker)) == 0
			})
		})
	}
}
