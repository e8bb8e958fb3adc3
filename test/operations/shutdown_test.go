//go:build unix

package operations_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestSIGTERMFinishesInFlightWorkWithoutDuplicates(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		server, receiver := testkit.StartProcess(t, db, "--shutdown-timeout=5m"), testkit.NewReceiver(t)
		server.PutPolicy("standard", M{"timeout": "1m"})
		acme := server.CreateWorkspace("acme")
		sub := acme.Subscribe(receiver.URL, M{"max_concurrency": 2})
		release := receiver.BlockResponses()
		acme.PublishMany(10, nil)
		receiver.WaitForRequests(2)

		// The server has sent 100 Continue for this request when the signal arrives.
		const event = `{"workspace_id":"acme","type":"contact.created"}`
		conn := dialAndSend(t, server.URL, fmt.Sprintf("POST /admin/v1/events HTTP/1.1\r\nHost: a\r\n"+
			"Authorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", testkit.AdminKey, len(event)))
		responses := bufio.NewReader(conn)
		testkit.AssertEqual(t, "status", readStatus(t, responses), http.StatusContinue)
		idle := dialAndSend(t, server.URL, "")
		server.Signal(syscall.SIGTERM)
		waitForClose(t, idle)
		fmt.Fprint(conn, event)
		testkit.AssertEqual(t, "status", readStatus(t, responses), http.StatusAccepted)
		release(http.StatusOK)
		testkit.AssertEqual(t, "exit code", server.Wait(), 0)
		testkit.AssertEqual(t, "requests before the exit", len(receiver.Requests()), 2)

		sub.URL = testkit.StartProcess(t, db).URL
		for _, row := range sub.WaitForAttempts(11) {
			row.AssertEqual("attempt", 1).AssertEqual("status_code", http.StatusOK)
		}
		testkit.AssertEqual(t, "requests", len(receiver.Requests()), 11)
	})
}

func TestSIGTERMCancelsAtShutdownTimeoutAndUsesNoAttempt(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		server, receiver := testkit.StartProcess(t, db, "--shutdown-timeout=200ms"), testkit.NewReceiver(t)
		server.PutPolicy("standard", M{"timeout": "1m"})
		acme := server.CreateWorkspace("acme")
		sub := acme.Subscribe(receiver.URL)
		receiver.BlockResponses()
		id := acme.Publish()
		receiver.WaitForRequests(1)
		server.Signal(syscall.SIGTERM)
		testkit.AssertEqual(t, "exit code", server.Wait(), 0)
		testkit.AssertEqual(t, "errors logged", strings.Contains(server.Output.String(), "level=ERROR"), false)

		receiver.RespondWith(http.StatusOK, "")
		sub.URL = testkit.StartProcess(t, db).URL
		sub.WaitForAttempts(1)[0].AssertEqual("event_id", id).AssertEqual("attempt", 1).AssertEqual("error", nil)
	})
}
