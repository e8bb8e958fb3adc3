package behaviour_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/recado-dev/recado/internal/testkit"
)

var (
	stripeLibraries   = []string{"npm stripe", "stripe-go"}
	standardLibraries = []string{"npm svix", "npm standardwebhooks", "Go standardwebhooks"}
	allLibraries      = slices.Concat(stripeLibraries, standardLibraries)
)

// libraryCase is a delivery, a receiver's secret and the result expected from each of the libraries.
type libraryCase struct {
	name      string
	request   testkit.Request
	secret    string
	libraries []string
	expected  string // "accepted" or "rejected"
}

// assertLibraryResults runs the cases through the real libraries, with the calls that the manual shows.
func assertLibraryResults(t *testing.T, cases []libraryCase) {
	t.Helper()
	node := testkit.RequireProgram(t, "node")
	if _, err := os.Stat("../node/node_modules/stripe"); err != nil {
		testkit.SkipUnavailable(t, "run npm ci in test/node")
	}
	var deliveries []M
	var results []map[string]string
	for _, c := range cases {
		headers := map[string]string{}
		for name := range c.request.Header {
			headers[strings.ToLower(name)] = c.request.Header.Get(name)
		}
		signature := headers["x-webhook-signature"] + headers["recado-signature"] // each format has one
		deliveries = append(deliveries, M{
			"body": c.request.Text, "headers": headers, "signature": signature, "secret": c.secret,
		})
		results = append(results, map[string]string{})
	}
	input, err := json.Marshal(deliveries)
	testkit.AssertNoError(t, err)
	for _, command := range [][]string{
		{node, "../node/verify-deliveries.js"}, {"go", "run", "-C", "../golibraries", "."},
	} {
		var stdout, stderr bytes.Buffer
		program := exec.CommandContext(t.Context(), command[0], command[1:]...)
		program.Stdin = bytes.NewReader(input)
		program.Stdout = &stdout
		program.Stderr = &stderr
		if err := program.Run(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, &stderr)
		}
		decoder := json.NewDecoder(&stdout)
		for index := range results {
			testkit.AssertNoError(t, decoder.Decode(&results[index]))
		}
	}
	for index, c := range cases {
		testkit.AssertEqual(t, "libraries", slices.Sorted(maps.Keys(results[index])),
			slices.Sorted(slices.Values(allLibraries)))
		for _, library := range c.libraries {
			if result := results[index][library]; result != c.expected {
				t.Errorf("%s with %s: %s, expected %s", c.name, library, result, c.expected)
			}
		}
	}
}

func TestLibrariesAcceptEitherSecretDuringRotation(t *testing.T) {
	testkit.RunWithApp(t, func(t *testing.T, app *testkit.App) {
		const imported = "YSBzZWNyZXQgb2YgYW5vdGhlciBzZW5kZXI="
		var cases []libraryCase
		for _, format := range []string{"notice", "object"} {
			for index, fields := range []M{{}, {"secret": "whsec_" + imported}, {"secret": imported}} {
				workspace := app.CreateWorkspace(fmt.Sprint(format, index))
				receiver := testkit.NewReceiver(t)
				sub := workspace.Subscribe(receiver.URL, M{"format": format}, fields)
				newSecret := rotateSecret(sub, nil)
				during := publishAndReceive(workspace, receiver)
				sub.Post(sub.Path+"/end-rotation", nil).AssertStatus(http.StatusOK)
				after := publishAndReceive(workspace, receiver)
				modified := after
				modified.Text += " "
				cases = append(cases, []libraryCase{
					{workspace.ID + ": old secret during the overlap", during, sub.Secret, allLibraries, "accepted"},
					{workspace.ID + ": new secret during the overlap", during, newSecret, allLibraries, "accepted"},
					{workspace.ID + ": new secret after the overlap", after, newSecret, allLibraries, "accepted"},
					{workspace.ID + ": old secret after the overlap", after, sub.Secret, allLibraries, "rejected"},
					{workspace.ID + ": modified body", modified, newSecret, allLibraries, "rejected"},
				}...)
			}
		}
		assertLibraryResults(t, cases)
	})
}
