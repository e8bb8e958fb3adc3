package webhook_test

import (
	"testing"

	"github.com/recado-dev/recado/internal/webhook"
)

func TestDeliveryIDRoundTrips(t *testing.T) {
	const subscription, seq = "0d7c3b1e-5a52-4f0e-9c41-7b2a6e8d9f10", 1 << 40
	id := webhook.DeliveryID(subscription, seq)
	actualSubscription, actualSeq, ok := webhook.ParseDeliveryID(id)
	if !ok || actualSubscription != subscription || actualSeq != seq {
		t.Errorf("%s parses as %s, %d, %t", id, actualSubscription, actualSeq, ok)
	}
	for _, text := range []string{"", id[4:], id[:36], id[:36] + "0", id[:36] + "-1", id + "zzzzzzzzzz"} {
		if _, _, ok := webhook.ParseDeliveryID(text); ok {
			t.Errorf("%q is accepted as a delivery ID", text)
		}
	}
}
