package operations_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

const masterKeyFlag = "--master-key=" + testkit.MasterKey

// expectedState is what the server that wrote a fixture database returned for it.
type expectedState struct {
	CreatedAt    time.Time `json:"MadeAt"`
	AdminToken   string
	Token        string
	RetryingPath string `json:"Retrying"`
	PausedPath   string `json:"Paused"`
	Secrets      []string
	PendingID    string `json:"WaitingID"`
	SkippedID    string
	Responses    map[string]json.RawMessage `json:"Answers"` // by path
}

// Every later migration is checked against these databases, which is why they are committed.
func TestUpgradePreservesVersion1Data(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		files := "testdata/format1/" + filepath.Base(t.Name())
		var state expectedState
		text, err := os.ReadFile(files + ".json")
		testkit.AssertNoError(t, err)
		testkit.AssertNoError(t, json.Unmarshal(text, &state))
		loadFixture(t, files, db)
		// The state that version 1 left when a subscription was disabled during a recovery of succeeded deliveries.
		// The migration must restore the status succeeded.
		testkit.Exec(t, db.Open(t),
			`UPDATE outcomes SET status = 'skipped', skip_reason = 'disabled' WHERE status = 'succeeded'`)

		fixtureClock := &clock.Clock{}
		fixtureClock.Advance(time.Until(state.CreatedAt))
		app := testkit.StartAppWithEnvironment(t, db, server.Environment{Clock: fixtureClock},
			masterKeyFlag, testkit.AllowLoopback)
		for path, expected := range state.Responses {
			actual := state.getClient(app, path).Get(path).AssertStatus(http.StatusOK)
			assertJSONIncludes(t, path, actual.Get(""), testkit.ParseJSON(t, expected).Get(""))
		}

		// Pending deliveries resume, with their secrets. Only the receiver's URL changes.
		receiver, client := testkit.NewReceiver(t), app.WithToken(state.Token)
		for _, path := range []string{state.RetryingPath, state.PausedPath} {
			client.Patch(path, M{"url": receiver.URL, "headers": nil}).AssertStatus(http.StatusOK)
		}
		app.Clock.Advance(2 * time.Hour)
		retry := receiver.WaitForRequest(1)
		retry.AssertEqual("id", state.PendingID)
		assertContains(t, retry.Text, exactData)
		for _, secret := range state.Secrets {
			assertSignedWith(t, retry, secret)
		}
		client.Post(state.PausedPath+"/resume", nil).AssertStatus(http.StatusOK)
		client.Post(state.PausedPath+"/recover", M{"since": "2020-01-01T00:00:00Z"}).AssertStatus(http.StatusAccepted)
		testkit.Subscription{Client: client, Path: state.PausedPath}.WaitForDelivery(state.SkippedID, "succeeded")
		app.Post("/admin/v1/events", keyedEvent).AssertStatus(http.StatusAccepted).
			AssertEqual("data.id", state.PendingID).AssertEqual("data.duplicate", true)
		app.CreateWorkspace("new").Subscribe(receiver.URL)
	})
}

func (s *expectedState) getClient(app *testkit.App, path string) testkit.Client {
	if strings.HasPrefix(path, "/admin/") {
		return app.WithToken(s.AdminToken)
	}
	return app.WithToken(s.Token)
}

// assertJSONIncludes compares JSON values. An object of actual may have additional fields.
func assertJSONIncludes(t *testing.T, location string, actual, expected any) {
	t.Helper()
	switch expected := expected.(type) {
	case M:
		object, _ := actual.(M)
		for name, value := range expected {
			if name == "next_cursor" && value != nil && object[name] != nil {
				continue // cursors are opaque; TestUpgradeFinishesVersion1Work uses an old one
			}
			assertJSONIncludes(t, location+" "+name, object[name], value)
		}
	case []any:
		list, _ := actual.([]any)
		testkit.AssertEqual(t, "the length of "+location, len(list), len(expected))
		for i := range expected {
			assertJSONIncludes(t, fmt.Sprint(location, " ", i), list[i], expected[i])
		}
	default:
		testkit.AssertEqual(t, location, actual, expected)
	}
}

// loadFixture fills an empty database from files.db.gz, or from files.sql with or without .gz.
func loadFixture(t *testing.T, files string, db testkit.Database) {
	t.Helper()
	if db.URL == "" {
		testkit.AssertNoError(t, os.MkdirAll(db.Dir, 0o700))
		content := readGzipFile(t, files+".db.gz")
		testkit.AssertNoError(t, os.WriteFile(filepath.Join(db.Dir, store.DatabaseFile), content, 0o600))
		return
	}
	script, err := os.ReadFile(files + ".sql")
	if err != nil {
		script = readGzipFile(t, files+".sql.gz")
	}
	_, err = testkit.ConnectPostgres(t, db.URL).Exec(t.Context(), string(script))
	testkit.AssertNoError(t, err)
}

func readGzipFile(t *testing.T, path string) []byte {
	t.Helper()
	file, err := os.Open(path)
	testkit.AssertNoError(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	testkit.AssertNoError(t, err)
	content, err := io.ReadAll(reader)
	testkit.AssertNoError(t, err)
	return content
}

const (
	exactData  = `{"z":1,"a":1.10,"id":9007199254740993,"u":"a<b>&ñ","n":"x\u0000y"}`
	keyedEvent = `{"workspace_id":"acme","type":"contact.created","idempotency_key":"once","data":` + exactData + `}`
)
