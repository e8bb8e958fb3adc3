package operations_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestDebugLogOmitsSecretsPayloadsAndPaths(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		const private = "pr1vate" // is part of every value that must not be logged
		app, insert := startWithOutbox(t, db, "--log-format=json")
		app.PutPolicy("standard", M{"delays": []string{"1ms"}, "pause_after_failed_deliveries": 1})
		app.PutEventType("lead.created", M{"data_schema": M{"properties": M{"n": M{"type": "integer"}}}})
		acme := app.CreateWorkspace("acme")
		acme.WithMember("owner", M{"role": "owner", "email": private + "@example.com"})
		secrets := []string{private, testkit.AdminKey, testkit.MasterKey, acme.Token()}

		var subs []testkit.Subscription
		for _, response := range []string{
			"HTTP/1.1 500 No\r\nContent-Length: 7\r\n\r\n" + private,
			"HTTP/1.1 302 Found\r\nLocation: /" + private + "\r\n\r\n",
			"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n" + private, // net/http itself logs such unsolicited bytes
			private + "\r\n\r\n",
			"",
		} {
			receiver := testkit.NewReceiver(t)
			receiver.Handle(func(w http.ResponseWriter, _ *http.Request, _ testkit.Request) {
				if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
					_, _ = conn.Write([]byte(response))
					conn.Close()
				}
			})
			url := strings.Replace(receiver.URL, "://", "://user:"+private+"@", 1) + "/" + private + "?token=" + private
			sub := acme.Subscribe(url, M{"headers": M{"X-Token": private}})
			subs = append(subs, sub)
			secrets = append(secrets, sub.Secret, sub.Post(sub.Path+"/rotate-secret", nil).GetString("data.secret"))
		}
		acme.Subscribe(testkit.NewReceiver(t).URL,
			M{"filter": "event.data." + private + " == 1", "secret": private + "-imported-secret"})
		id := acme.Publish(M{"data": M{"name": private}, "resource": M{"id": private}, "idempotency_key": private})
		for _, sub := range subs {
			testkit.WaitUntil(t, "the delivery to end", func() bool {
				return sub.Get(sub.Path+"/explain/"+id).GetString("data.outcome") != "pending"
			})
		}

		insert(`{"workspace_id":"acme","type":"lead.created","data":{"n":"` + private + `"}}`)
		insert(`{"` + private + `":1}`)
		testkit.WaitUntil(t, "both rows to be rejected", func() bool {
			return strings.Contains(app.Get("/metrics").Text, "\"} 2\n# HELP recado_outbox_up")
		})
		app.Post("/admin/v1/events", `{"data":`+private).AssertStatus(http.StatusBadRequest)
		app.Post("/admin/v1/events", acme.BuildEvent(M{"type": "lead.created", "data": M{"n": private}})).
			AssertStatus(http.StatusBadRequest)
		app.WithToken(private).Get("/api/v1/webhooks?key=" + private).AssertStatus(http.StatusUnauthorized)
		app.Get("/" + private).AssertStatus(http.StatusNotFound)
		link := acme.CreatePortalLink("owner")
		app.Get(strings.TrimPrefix(link, app.URL))
		response := acme.Post("/api/v1/webhooks", M{"url": "ftp://" + private, "events": []string{"*"}}).
			AssertStatus(http.StatusBadRequest)
		metrics := app.Get("/metrics").Text
		app.Stop()

		log := app.Log.String()
		for line := range strings.Lines(log) {
			testkit.ParseJSON(t, []byte(line)).Get("msg")
		}
		requestID := response.GetString("error.requestId")
		assertContains(t, log, `"request_id":"`+requestID+`","route":"POST /api/v1/webhooks","status":400`)
		for line := range strings.Lines(log + metrics) {
			for _, secret := range append(secrets, link[len(link)-32:]) {
				if strings.Contains(line, secret) {
					t.Errorf("%s is in: %s", secret, line)
				}
			}
		}
	})
}

// The standard library writes to its own logger, whose output only a separate process can capture.
func TestLogOmitsUnsolicitedResponseBytes(t *testing.T) {
	t.Parallel()
	server := testkit.StartProcess(t, testkit.NewSQLiteDatabase(t), "--log-format=json", "--log-level=debug")
	receiver := testkit.NewReceiver(t)
	closed := make(chan struct{})
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request, request testkit.Request) {
		if conn, rest, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n" + request.Text))
			_, _ = rest.ReadByte()
			conn.Close()
			close(closed)
		}
	})
	acme := server.CreateWorkspace("acme")
	acme.Subscribe(receiver.URL).WaitForDelivery(acme.Publish(M{"data": M{"name": "pr1vate"}}), "succeeded")
	<-closed
	server.Kill()
	for line := range strings.Lines(server.Output.String()) {
		if !strings.HasPrefix(line, "{") || strings.Contains(line, "pr1vate") {
			t.Errorf("logged: %s", line)
		}
	}
}
