package browser_test

import (
	"database/sql"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/outbox"
)

// fixture is an installation after a day of real traffic, with an endpoint in every state.
type fixture struct {
	*testkit.App
	acme        testkit.Workspace
	sandbox     testkit.Workspace
	healthy     testkit.Subscription
	failing     testkit.Subscription
	paused      testkit.Subscription
	failedEvent string
}

func newFixture(t *testing.T, language string) *fixture {
	flags := append(startExampleServers(t), testkit.AllowLoopback, crmCatalogFlag, "--reveal-secrets",
		"--outbox=sqlite:"+createOutboxWithInvalidRow(t))
	environment := server.Environment{Resolver: testkit.LoopbackResolver{}}
	f := &fixture{App: testkit.StartAppWithEnvironment(t, testkit.NewSQLiteDatabase(t), environment, flags...)}
	f.Clock.Advance(-23 * time.Hour)
	f.PutPolicy("strict", M{"delays": []string{}, "pause_after_failed_deliveries": 1})
	f.PutEventType("invoice.paid", M{"description": "An invoice was paid.", "plans": []string{"enterprise"}})
	member := M{
		"name": "Example Owner", "email": "owner@example.com", "role": "owner",
		"locale": language, "scopes": []string{"*"},
	}
	f.acme = f.CreateWorkspace("acme", M{"name": "Acme Clinics", "plan": "team"}).WithMember("owner", member)
	f.sandbox = f.CreateWorkspace("acme-test", M{"name": "Acme Clinics", "livemode": false}).WithMember("owner", member)

	f.healthy = f.acme.Subscribe("https://api.example.com/webhooks", M{
		"description": "Production CRM sync", "events": []string{"contact.*", "health_record.updated"},
	})
	f.failing = f.acme.Subscribe("https://erp.example.com/hooks/crm", M{
		"description": "Billing", "events": []string{"contact.deleted"}, "ordered": true, "rate_limit": 50,
		"headers": M{"Authorization": "Bearer example"}, "filter": `event.author.kind != "api_key"`,
	})
	f.paused = f.acme.Subscribe("https://old.example.com/events",
		M{"events": []string{"contact.deleted", "lead.*"}, "policy": "strict"})
	f.acme.Subscribe("https://staging.example.com/webhooks", M{"description": "Staging", "enabled": false})

	f.simulateDay(t)
	deleted := M{
		"type": "contact.deleted", "resource": M{"id": "con_1042"},
		"data": M{"id": "con_1042", "merged_into": "con_977"},
	}
	f.failedEvent = f.acme.PublishMany(3, func(int) M { return deleted })[0]
	f.paused.WaitForField("paused_reason", "consecutive_failures")
	testkit.WaitUntil(t, "a retry", func() bool {
		f.Clock.Advance(time.Second)
		return f.failing.Get(f.failing.Path + "/deliveries").Has("data.1")
	})
	testkit.WaitUntil(t, "a notification", func() bool { return f.acme.Get("/api/v1/notifications").Has("data.0") })
	return f
}

// startExampleServers simulates every host under example.com, and returns the flags that route requests to it.
// api.example.com fails about 5% of contact.created requests; the other hosts fail every request.
func startExampleServers(t *testing.T) (flags []string) {
	var mu sync.Mutex
	receiver, rng := testkit.NewUnstartedReceiver(t), rand.New(rand.NewPCG(1, 2))
	receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, request testkit.Request) {
		mu.Lock()
		delay, shouldFail := time.Duration(10+rng.IntN(30))*time.Millisecond, rng.IntN(20) == 0
		mu.Unlock()
		time.Sleep(delay)
		if incoming.Host != "api.example.com" || shouldFail && request.GetString("type") == "contact.created" {
			http.Error(w, `{"error":"the database is locked"}`, http.StatusInternalServerError)
		}
	})
	receiver.StartTLS()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw})
	testkit.AssertNoError(t, os.WriteFile(roots, certificate, 0o600))

	// The proxy connects to the receiver, whichever port CONNECT names.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		upstream, err := net.Dial("tcp", receiver.Listener.Addr().String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		if downstream, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer downstream.Close()
			_, _ = io.WriteString(downstream, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(upstream, downstream) }()
			_, _ = io.Copy(downstream, upstream)
		}
	}))
	t.Cleanup(proxy.Close)
	return []string{"--ca-file=" + roots, "--egress-proxy=" + proxy.URL}
}

func (f *fixture) simulateDay(t *testing.T) {
	for _, count := range []int{9, 6, 4, 3, 3, 4, 7, 12, 19, 26, 31, 28, 22, 25, 30, 34, 29, 24, 18, 15, 17, 21, 16} {
		f.acme.PublishMany(count, func(i int) M {
			id := fmt.Sprint("con_", 1000+i)
			return M{
				"type":     []string{"contact.created", "contact.updated"}[i%2],
				"resource": M{"id": id},
				"data":     M{"id": id, "name": "Example Contact"},
			}
		})
		testkit.WaitUntil(t, "the hour's events to be attempted", func() bool {
			for _, delivery := range f.healthy.Get(f.healthy.Path + "/events?status=pending").GetList("data") {
				if delivery.GetInt("attempts") == 0 {
					return false
				}
			}
			return true
		})
		f.Clock.Advance(time.Hour)
	}
}

func createOutboxWithInvalidRow(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "platform.db")
	db, err := sql.Open("sqlite3", path)
	testkit.AssertNoError(t, err)
	defer db.Close()
	for _, statement := range []string{
		outbox.SQLite.Schema(),
		`INSERT INTO recado_outbox (event) VALUES ('{"workspace_id":"late","type":"invoice.paid"}')`,
	} {
		_, err = db.ExecContext(t.Context(), statement)
		testkit.AssertNoError(t, err)
	}
	return path
}
