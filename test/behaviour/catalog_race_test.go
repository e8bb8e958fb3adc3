package behaviour_test

import (
	"context"
	"net/http"
	"net/netip"
	"testing"

	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
)

// blockingResolver blocks each lookup. The lookup runs between a subscription's validation and its transaction.
type blockingResolver struct{ started, released chan struct{} }

func (r blockingResolver) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	r.started <- struct{}{}
	<-r.released
	return testkit.LoopbackResolver{}.LookupNetIP(ctx, network, host)
}

func TestSubscriptionCannotReferenceConcurrentlyDeletedCatalogEntry(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		resolver := blockingResolver{make(chan struct{}), make(chan struct{})}
		app := testkit.StartAppWithEnvironment(t, db, server.Environment{Resolver: resolver}, testkit.AllowLoopback)
		acme := app.CreateWorkspace("acme")
		existing := acme.Subscribe(testkit.NewReceiver(t).URL)
		for method, path := range map[string]string{http.MethodPost: "/api/v1/webhooks", http.MethodPatch: existing.Path} {
			for field, deleted := range map[string]string{"policy": "policies/brief", "events.0": "event-types/lead.created"} {
				app.PutPolicy("brief", nil)
				app.PutEventType("lead.created")
				responses := make(chan *testkit.Response)
				go func() {
					response, _ := acme.TryDo(method, path, M{
						"url": "http://receiver.test", "events": []string{"lead.created"}, "policy": "brief",
					})
					responses <- response
				}()
				<-resolver.started
				status := app.Delete("/admin/v1/" + deleted).Status
				resolver.released <- struct{}{}
				testkit.AssertEqual(t, "deletion's status", status, http.StatusNoContent)
				(<-responses).AssertInvalidField(field)
			}
		}
	})
}
