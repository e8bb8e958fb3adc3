package catalogs_test

import (
	"net/http"
	"testing"

	"github.com/recado-dev/recado/examples/catalogs"
	"github.com/recado-dev/recado/internal/catalogfile"
	"github.com/recado-dev/recado/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

func TestSamplesMatchTheirSchemasAndAreDelivered(t *testing.T) {
	for file, embedded := range map[string][]byte{"crm.yaml": catalogs.CRM, "payments.yaml": catalogs.Payments} {
		t.Run(file, func(t *testing.T) {
			catalog, err := catalogfile.Parse(embedded)
			testkit.AssertNoError(t, err)
			testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
				acme, receiver := app.CreateWorkspace("acme", M{"plan": "business"}), testkit.NewReceiver(t)
				acme.Subscribe(receiver.URL)
				for name, eventType := range catalog.EventTypes {
					changes := M{}
					if eventType.Changes != nil {
						for _, field := range *eventType.Changes {
							changes[field] = M{"from": nil, "to": testkit.ParseJSON(t, eventType.Sample).Get(field)}
						}
					}
					app.Post("/admin/v1/events", acme.BuildEvent(M{"type": name, "data": M{}})).
						AssertError(http.StatusBadRequest, "VALIDATION_ERROR")
					requestCount := len(receiver.Requests())
					acme.Publish(M{"type": name, "data": eventType.Sample, "changes": changes})
					request := receiver.WaitForRequest(requestCount+1).AssertEqual("type", name)
					if eventType.Sensitive != nil {
						request.AssertEqual("data_omitted", "sensitive")
					} else {
						request.AssertEqual("data", testkit.ParseJSON(t, eventType.Sample).Get(""))
					}
				}
			}, "--catalog="+file)
		})
	}
}
