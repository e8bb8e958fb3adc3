package behaviour_test

import (
	"net/http"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func TestResourcesSupportReadModifyWrite(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		editor := acme.WithMember("auth|1", M{"scopes": []string{"webhooks:write"}})
		sub := acme.Subscribe(addUserInfo(receiver.URL, "user:password"),
			M{"headers": M{"X-Token": "kept"}, "filter": "true"})
		for _, edit := range []struct {
			client testkit.Client
			path   string
			root   string
			field  string
			value  any
		}{
			{editor.Client, sub.Path, "data", "description", "Changed"},
			{editor.Client, "/v1/webhook-endpoints/" + sub.ID, "", "description", "Changed again"},
			{app.Client, acme.AdminPath, "data", "name", "Changed"},
			{app.Client, acme.AdminPath + "/members/auth%7C1", "data", "name", "Changed"},
			{app.Client, acme.AdminPath + "/keys/" + acme.KeyID, "data", "name", "Changed"},
			{app.Client, "/admin/v1/event-types/contact.created", "data", "description", "Changed"},
			{app.Client, "/admin/v1/policies/quick", "data", "timeout", "3s"},
		} {
			send := edit.client.Put
			if edit.root == "" {
				send = edit.client.Patch
			}
			sent, _ := edit.client.Get(edit.path).AssertStatus(http.StatusOK).Get(edit.root).(M)
			sent[edit.field] = edit.value
			saved, _ := send(edit.path, sent).AssertStatus(http.StatusOK).Get(edit.root).(M)
			delete(sent, "updated_at")
			delete(saved, "updated_at")
			testkit.AssertEqual(t, edit.path, saved, sent)
		}
		sub.Update(M{"secret": sub.Secret}).AssertEqual("data.owner_id", acme.KeyID).
			AssertEqual("data.secret", sub.Secret[:9])
		acme.Publish()
		testkit.AssertEqual(t, "X-Token", receiver.WaitForRequest(1).Header.Get("X-Token"), "kept")
	})
}

func TestReadOnlyFieldChangeIsRejected(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme := app.CreateWorkspace("acme")
	sub := acme.Subscribe(testkit.NewReceiver(t).URL)
	acme.Patch(sub.Path, M{"paused_at": nil}).AssertInvalidField("paused_at").
		AssertEqual("error.details.body.0.code", "read_only")
	acme.Patch("/v1/webhook-endpoints/"+sub.ID, M{"status": "DISABLED"}).AssertInvalidField("status")
	acme.Patch(sub.Path, M{"id": sub.ID, "colour": "red"}).AssertInvalidField("colour").
		AssertEqual("error.details.body.0.code", "unrecognized_keys")
	app.Put(acme.AdminPath, M{"id": "other", "name": "Other"}).AssertInvalidField("id")
	app.Put("/admin/v1/policies/quick", M{"name": "renamed"}).AssertInvalidField("name")
}

func TestNullListGrantsNoPermission(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	acme := app.CreateWorkspace("acme", M{"allow_networks": []string{"127.0.0.0/8"}})
	member := acme.WithMember("u1", M{"scopes": []string{"*"}})
	app.Put(acme.AdminPath, M{"allow_networks": nil}).AssertStatus(http.StatusOK).
		AssertEqual("data.allow_networks", []string{})
	app.Put(acme.AdminPath+"/members/u1", M{"scopes": nil}).AssertStatus(http.StatusOK)
	app.Put(acme.AdminPath+"/keys/"+acme.KeyID, M{"scopes": nil}).AssertStatus(http.StatusOK)
	member.Get("/api/v1/webhooks").AssertError(http.StatusForbidden, "FORBIDDEN")
	acme.Get("/api/v1/webhooks").AssertError(http.StatusForbidden, "FORBIDDEN")

	app.PutEventType("report.ready", M{"plans": []string{"big"}})
	app.Put("/admin/v1/event-types/report.ready", M{"plans": nil}).AssertStatus(http.StatusOK).
		AssertEqual("data.plans", []string{"big"})
}
