package behaviour_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/testkit"
)

func assertUnauthorized(client testkit.Client, path string) {
	client.T.Helper()
	client.Get(path).AssertError(http.StatusUnauthorized, "UNAUTHORIZED")
}

func TestAPIKeyIsValidUntilExpiredOrRevoked(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		const listPath = "/api/v1/webhooks"
		acme := app.CreateWorkspace("acme")
		keysPath := acme.AdminPath + "/keys"
		app.Post(keysPath, M{"name": "No scopes"}).AssertInvalidField("scopes")
		assertUnauthorized(acme.WithHeader("Authorization", ""), listPath)
		assertUnauthorized(acme.WithToken("rk_live_unknown"), listPath)
		assertUnauthorized(acme.Client, acme.AdminPath)

		expiry := app.Clock.Now().Add(time.Hour).Truncate(time.Second)
		reader := acme.WithKey(M{"scopes": []string{"webhooks:read"}, "expires_at": expiry.In(time.FixedZone("", -3*3600))})
		app.Put(keysPath+"/"+reader.KeyID, M{"name": "Reader"}).AssertStatus(http.StatusOK).AssertAbsent("data.token").
			AssertEqual("data.expires_at", expiry.Format("2006-01-02T15:04:05.000Z")).
			AssertEqual("data.scopes", []string{"webhooks:read"})
		app.Get(keysPath).AssertStatus(http.StatusOK).AssertAbsent("data.0.token").AssertAbsent("data.1.token")
		reader.Get(listPath).AssertStatus(http.StatusOK)
		reader.Post(listPath, M{}).AssertError(http.StatusForbidden, "FORBIDDEN").
			AssertContains("error.message", "webhooks:write")

		app.Clock.Advance(time.Hour)
		assertUnauthorized(reader.Client, listPath)
		app.Put(keysPath+"/"+reader.KeyID, M{"expires_at": nil, "scopes": []string{"webhooks:write"}}).
			AssertStatus(http.StatusOK)
		reader.Get(listPath).AssertStatus(http.StatusOK)
		reader.Get("/api/v1/audit").AssertError(http.StatusForbidden, "FORBIDDEN").
			AssertContains("error.message", "audit:read")

		app.Delete(keysPath + "/" + reader.KeyID).AssertStatus(http.StatusNoContent)
		assertUnauthorized(reader.Client, listPath)
	})
}

func TestPersonalTokenHasIntersectionOfMemberAndKeyPermissions(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		keysPath := acme.AdminPath + "/keys"
		app.Post(keysPath, M{"scopes": []string{"*"}, "member_id": "u1"}).AssertInvalidField("member_id")
		app.Post(keysPath, M{"scopes": []string{"*"}, "member_id": ""}).AssertInvalidField("member_id")

		acme.WithMember("u1", M{"role": "owner", "scopes": []string{"webhooks:write", "contact:read"}})
		token := acme.WithKey(M{"member_id": "u1", "scopes": []string{"webhooks:write", "audit:read"}})
		token.Get("/api/v1/audit").AssertError(http.StatusForbidden, "FORBIDDEN")
		sub := token.Subscribe(receiver.URL)
		sub.Fetch().AssertEqual("data.owner_kind", "member").AssertEqual("data.owner_id", "u1").
			AssertEqual("data.data_withheld", []string{"missing_scope:contact:read"})

		app.Put(keysPath+"/"+token.KeyID, M{"scopes": []string{"*"}}).AssertStatus(http.StatusOK)
		sub.Fetch().AssertEqual("data.data_withheld", []string{})
		acme.WithMember("u1", M{"restricted_visibility": true})
		sub.Fetch().AssertEqual("data.data_withheld", []string{"restricted_visibility"})
		app.Put(keysPath+"/"+token.KeyID, M{"member_id": "u2"}).AssertError(http.StatusConflict, "CONFLICT")

		acme.WithMember("u1", M{"active": false})
		assertUnauthorized(token.Client, sub.Path)
		app.Delete(acme.AdminPath + "/members/u1").AssertStatus(http.StatusNoContent)
		acme.WithMember("u1", M{"scopes": []string{"*"}})
		assertUnauthorized(token.Client, sub.Path)
	})
}

func TestImpersonationGrantsExactlyTheActorPermissions(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const listPath = "/api/v1/webhooks"
		acme := app.CreateWorkspace("acme")
		other := app.CreateWorkspace("other")
		receiver := testkit.NewReceiver(t)
		acme.WithMember("auth0|u:1", M{"role": "owner"}).Get(listPath).AssertError(http.StatusForbidden, "FORBIDDEN")
		member := acme.WithMember("auth0|u:1", M{"scopes": []string{"webhooks:write"}})
		member.Subscribe(receiver.URL).Fetch().AssertEqual("data.owner_kind", "member").
			AssertEqual("data.owner_id", "auth0|u:1")

		app.Put(acme.AdminPath+"/keys/theirs", M{"scopes": []string{"webhooks:write"}}).AssertStatus(http.StatusOK).
			AssertAbsent("data.token")
		acme.Client = member.WithHeader("Recado-Actor", "api_key:theirs")
		acme.Subscribe(receiver.URL).Fetch().AssertEqual("data.owner_kind", "api_key").AssertEqual("data.owner_id", "theirs")

		for _, client := range []testkit.Client{
			app.Client,
			member.WithHeader("Recado-Actor", ""),
			member.WithHeader("Recado-Workspace", ""),
			member.WithHeader("Recado-Workspace", "other"),
			member.WithHeader("Recado-Workspace", "nobody"),
			member.WithHeader("Recado-Actor", "member:nobody"),
			member.WithHeader("Recado-Actor", "system:x"),
			member.WithHeader("Recado-Actor", "api_key:"+other.KeyID),
		} {
			assertUnauthorized(client, listPath)
		}
		other.WithHeader("Recado-Workspace", "acme").WithHeader("Recado-Actor", "api_key:theirs").Get(listPath).
			AssertStatus(http.StatusOK).AssertEqual("data", []string{})
	})
}

func TestStoredAdminKeyIsRevocableAndCanBePublishOnly(t *testing.T) {
	testkit.RunWithApp(t, func(_ *testing.T, app *testkit.App) {
		const keysPath = "/admin/v1/admin-keys"
		acme := app.CreateWorkspace("acme")
		created := app.Post(keysPath, M{"name": "Deploys"}).AssertStatus(http.StatusCreated)
		admin := app.WithToken(created.GetString("data.token"))
		admin.Get(keysPath+"/"+created.GetString("data.id")).AssertStatus(http.StatusOK).AssertEqual("data.name", "Deploys").
			AssertAbsent("data.token")

		publishOnly := admin.Post(keysPath, M{"publish_only": true}).AssertStatus(http.StatusCreated)
		publisher := app.WithToken(publishOnly.GetString("data.token"))
		publisher.Post("/admin/v1/events", acme.BuildEvent()).AssertStatus(http.StatusAccepted)
		publisher.Post("/admin/v1/events/batch", M{"events": []M{acme.BuildEvent()}}).AssertStatus(http.StatusAccepted)
		publisher.Post(keysPath, nil).AssertError(http.StatusForbidden, "FORBIDDEN")
		publisher.WithHeader("Recado-Workspace", "acme").WithHeader("Recado-Actor", "api_key:"+acme.KeyID).
			Get("/api/v1/webhooks").AssertError(http.StatusForbidden, "FORBIDDEN")

		app.Delete(keysPath + "/" + created.GetString("data.id")).AssertStatus(http.StatusNoContent)
		assertUnauthorized(admin, keysPath)
	})
}
