package webhook_test

import (
	"testing"

	"github.com/recado-dev/recado/internal/webhook"
)

func TestDataOmissionReasonChecksMemberAndKeyOfPersonalToken(t *testing.T) {
	eventType := webhook.NewEventType("lead.created")
	for _, test := range []struct {
		change   func(*webhook.Permissions)
		expected webhook.OmissionReason
	}{
		{func(*webhook.Permissions) {}, ""},
		{func(r *webhook.Permissions) { r.Key.ExpiresAt = noon.Add(1) }, ""},
		{func(r *webhook.Permissions) { r.Key.ExpiresAt = noon }, "owner_unavailable"},
		{func(r *webhook.Permissions) { r.Key = nil }, "owner_unavailable"},
		{func(r *webhook.Permissions) { r.Key.MemberID = "another" }, "owner_unavailable"},
		{func(r *webhook.Permissions) { r.Member = nil }, "owner_unavailable"},
		{func(r *webhook.Permissions) { r.Member.Active = false }, "owner_unavailable"},
		{func(r *webhook.Permissions) { *r = webhook.Permissions{} }, "owner_unavailable"},
		{func(r *webhook.Permissions) { r.Key.Scopes = []string{"lead:write", "lead:*"} }, "missing_scope:lead:read"},
		{
			func(r *webhook.Permissions) { r.Member.Scopes, r.Member.Role = nil, webhook.RoleOwner },
			"missing_scope:lead:read",
		},
		{func(r *webhook.Permissions) { r.Key.Restricted = true }, "restricted_visibility"},
		{func(r *webhook.Permissions) { r.Member.Restricted = true }, "restricted_visibility"},
	} {
		permissions := webhook.Permissions{
			Principal: webhook.Principal{MemberID: "u1", KeyID: "k1"},
			Member:    &webhook.Member{Active: true, Scopes: []string{"lead:read"}},
			Key:       &webhook.APIKey{MemberID: "u1", Scopes: []string{"*"}},
		}
		test.change(&permissions)
		actual := webhook.DataOmissionReason(true, &webhook.Event{}, eventType, permissions, noon)
		if actual != test.expected {
			t.Errorf("member %+v with key %+v: %q, expected %q", permissions.Member, permissions.Key, actual, test.expected)
		}
	}
}
