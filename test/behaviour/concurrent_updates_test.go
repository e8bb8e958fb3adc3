package behaviour_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestBatchIsAcceptedDuringContinuousSubscriptionUpdates(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		receiver := testkit.NewReceiver(t)
		edited := app.CreateWorkspace("edited")
		unedited := app.CreateWorkspace("unedited")
		sub := edited.Subscribe(receiver.URL, M{"filter": "event.data.matches"})
		events := []M{edited.BuildEvent(M{"data": M{"matches": false}}), edited.BuildEvent(M{"data": M{"matches": true}})}
		for len(events) < 1000 {
			events = append(events, unedited.BuildEvent())
		}

		var editor sync.WaitGroup
		published := make(chan struct{})
		defer editor.Wait()
		defer close(published)
		editor.Go(func() {
			for i := range 450 { // within one burst of the rate limit
				select {
				case <-published:
					return
				default:
					_, _ = sub.TryDo(http.MethodPatch, sub.Path, M{"description": fmt.Sprint(i)})
				}
			}
		})

		batch := app.Post("/admin/v1/events/batch", M{"events": events}).AssertStatus(http.StatusAccepted)
		batch.AssertEqual("data.0.deliveries", 0).AssertEqual("data.1.deliveries", 1)
		sub.WaitForDelivery(batch.GetString("data.1.id"), "succeeded")
	})
}
