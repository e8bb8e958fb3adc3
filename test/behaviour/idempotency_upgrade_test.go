package behaviour_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestIdempotencyRecordsOfSchemaVersion1ReplayAndItsClaimsAreDeleted(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const storedResponse = `{"data":{"secret":"from version 1"}}`
		acme := app.CreateWorkspace("acme")
		path := acme.Subscribe(testkit.NewReceiver(t).URL).Path + "/rotate-secret"
		app.Stop()

		options := store.Options{DataDir: app.Database.Dir, DatabaseURL: app.Database.URL}
		if options.DatabaseURL != "" {
			masterKey, err := secrets.ParseKey(testkit.MasterKey)
			testkit.AssertNoError(t, err)
			options.MasterKey = &masterKey
		}
		opened, err := store.Open(t.Context(), options)
		testkit.AssertNoError(t, err)
		cipher := opened.Cipher()
		testkit.AssertNoError(t, opened.Close())
		computeDigest := func(text string) []byte {
			digest := cipher.NewDigest()
			digest.Write([]byte(text))
			return digest.Sum(nil)
		}

		db := app.Database.Open(t)
		workspace := testkit.QueryCount(t, db, "SELECT workspace FROM subscriptions")
		testkit.AssertNoError(t, db.Write(t.Context(), func(conn sqldb.Conn) error {
			for _, key := range []string{"completed", "claimed"} {
				id := computeDigest(fmt.Sprintf(`["%d" "" %q %q %q]`, workspace, acme.KeyID, path, key))
				var response []byte
				if key == "completed" {
					response = cipher.Encrypt([]byte(storedResponse), string(id))
				}
				conn.Queue(sqldb.Statement{
					SQL:  "INSERT INTO replays (id, workspace, request, answer, expires_at) VALUES ($1, $2, $3, $4, $5)",
					Args: []any{id, workspace, computeDigest(`["{}"]`), response, time.Now().Add(time.Hour)},
				})
			}
			return nil
		}))
		claimCount := testkit.QueryCount(t, db, "SELECT count(*) FROM replays WHERE answer IS NULL")
		testkit.AssertEqual(t, "claim count", claimCount, 1)
		migration, err := os.ReadFile(testkit.PathInRepository(t, "internal/storage/migrations/0002/7_replays.sql"))
		testkit.AssertNoError(t, err)
		testkit.Exec(t, db, string(migration))

		acme = acme.OnNode(testkit.StartApp(t, app.Database).Platform)
		replayed := acme.WithHeader("Idempotency-Key", "completed").Post(path, nil).AssertStatus(http.StatusOK)
		testkit.AssertEqual(t, "replayed response", replayed.Text, storedResponse)
		acme.WithHeader("Idempotency-Key", "claimed").Post(path, nil).
			AssertStatus(http.StatusOK).AssertContains("data.secret", "whsec_")
	})
}
