package behaviour_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

func addUserInfo(url, userInfo string) string {
	return strings.Replace(url, "://", "://"+userInfo+"@", 1)
}

func TestHeadersAndPasswordAreSentButNeverExposed(t *testing.T) {
	runOnTwoNodes(t, func(t *testing.T, app, other *testkit.App) {
		const password, token = "p@ss/word", `to"ken/<1>&2`
		basic := base64.StdEncoding.EncodeToString([]byte("user:" + password))
		acme := app.CreateWorkspace("acme")
		receiver := testkit.NewReceiver(t)
		receiver.Handle(func(w http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
			_, decoded, _ := incoming.BasicAuth()
			asJSON, _ := json.Marshal(incoming.Header.Get("X-Token"))
			_, _ = fmt.Fprintf(w, "%s %s %s %s", incoming.Header.Get("Authorization"), decoded, incoming.Header.Get("X-Token"),
				asJSON)
			_, _ = fmt.Fprint(w, strings.Repeat(".", 465), token) // spans the truncation point of the excerpt
		})
		sub := acme.Subscribe(addUserInfo(receiver.URL, "user:p%40ss%2Fword"), M{"headers": M{"X-Token": token}})
		state := sub.Fetch().AssertEqual("data.headers.X-Token", "***").
			AssertEqual("data.url", addUserInfo(receiver.URL, "user:***"))

		// Masked values can be sent back unchanged.
		sub.Update(M{"url": state.GetString("data.url") + "/moved", "headers": M{"x-token": "***", "X-More": "added"}})
		acme.OnNode(other.Platform).Publish()
		sent := receiver.WaitForRequest(1)
		testkit.AssertEqual(t, "request URI and headers",
			[]string{sent.URI, sent.Header.Get("Authorization"), sent.Header.Get("X-Token"), sent.Header.Get("X-More")},
			[]string{"/moved", "Basic " + basic, token, "added"})

		excerpt := sub.WaitForAttempts(1)[0].GetString("response_excerpt")
		testkit.AssertEqual(t, "excerpt", strings.ReplaceAll(strings.TrimPrefix(excerpt, "Basic "), ".", ""),
			`*** *** *** "***"***`)
		shown := dumpDatabase(t, app.Database.Open(t)) + app.Log.String() + other.Log.String() +
			sub.Get("/api/v1/webhooks").AssertStatus(http.StatusOK).Text +
			sub.Get("/api/v1/audit").AssertStatus(http.StatusOK).Text
		for _, secret := range []string{"p@ss", "p%40ss", "ken/", basic} {
			testkit.AssertEqual(t, secret+" appears in a row, a log or a response", strings.Contains(shown, secret), false)
		}
	})
}

func TestCredentialsAreNeverSentToAnotherOrigin(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		acme := app.CreateWorkspace("acme")
		first := testkit.NewReceiver(t)
		second := testkit.NewReceiver(t)
		first.Handle(func(w http.ResponseWriter, incoming *http.Request, _ testkit.Request) {
			http.Redirect(w, incoming, second.URL, http.StatusTemporaryRedirect)
		})
		app.PutPolicy("slow", M{"delays": []string{"1h"}})
		sub := acme.Subscribe(addUserInfo(first.URL, "user:password"), M{"policy": "slow", "headers": M{"X-Token": "secret"}})
		acme.Publish()
		row := sub.WaitForAttempts(1)[0].AssertEqual("error", "http_307")

		sub.Patch(sub.Path, M{"url": second.URL}).AssertInvalidField("headers")
		sub.Patch(sub.Path, M{"url": second.URL, "headers": M{"X-Token": "***"}}).AssertInvalidField("headers.X-Token")
		sub.Patch(sub.Path, M{"url": addUserInfo(second.URL, "user:***"), "headers": nil}).AssertInvalidField("url")
		sub.Patch(sub.Path, M{"url": strings.Replace(first.URL, "http:", "https:", 1)}).AssertInvalidField("headers")
		sub.Fetch().AssertEqual("data.url", addUserInfo(first.URL, "user:***"))

		sub.Update(M{"url": second.URL, "headers": M{}}).AssertAbsent("data.headers.X-Token")
		sub.Patch(sub.Path, M{"url": addUserInfo(second.URL, "user:***")}).AssertInvalidField("url")
		sub.Post(buildRedeliverPath(sub.Path, row.GetInt("id")), nil).AssertStatus(http.StatusAccepted)
		sub.WaitForAttempts(2)
		testkit.AssertEqual(t, "requests to the other origin", len(second.Requests()), 1)
		testkit.AssertEqual(t, "credentials sent to the other origin",
			second.WaitForRequest(1).Header.Get("Authorization")+second.WaitForRequest(1).Header.Get("X-Token"), "")
	})
}

func TestInvalidHeaderIsRejectedWithItsName(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		sub := app.CreateWorkspace("acme").Subscribe(addUserInfo(testkit.NewReceiver(t).URL, "user:password"))
		for name, value := range map[string]string{
			"Host":              "a",
			"content-length":    "1",
			"Content-Type":      "a",
			"Transfer-Encoding": "chunked",
			"Connection":        "close",
			"Upgrade":           "h2c",
			"webhook-signature": "a",
			"X-Webhook-Event":   "a",
			"Recado-Signature":  "a",
			"Authorization":     "conflicts with the URL's userinfo",
			"Two Words":         "a",
			"X-Lines":           "a\r\nX-More: b",
			"X-Long":            strings.Repeat("a", 4097),
			"X-Never-Stored":    "***",
		} {
			sub.Patch(sub.Path, M{"headers": M{name: value}}).AssertInvalidField("headers." + name)
		}
		tooManyHeaders := M{}
		for i := range 21 {
			tooManyHeaders[fmt.Sprint("X-", i)] = "a"
		}
		sub.Patch(sub.Path, M{"headers": tooManyHeaders}).AssertInvalidField("headers")
		sub.Fetch().AssertEqual("data.headers", M{})
	})
}
