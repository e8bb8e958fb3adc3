package manual_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/recado-dev/recado/examples/receivers"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
)

const exampleDigest = "7c9b3b0296dac742f38cfb1a672a00096cf629c790dcc6fbe4a6e5c06857490d"

func TestSignatureExampleMatchesServer(t *testing.T) {
	p := readManualPage(t, "receiving.md")
	example := regexp.MustCompile("secret=(.+)\nt=(.+)\nbody='(.+)'").FindStringSubmatch(p.text)
	at := time.Date(2026, 1, 15, 9, 30, 0, 0, time.UTC)
	header, body := format.NewRegistry("Recado").Formats[0].BuildRequest(format.Message{
		Envelope: format.Envelope{
			Workspace: &webhook.Workspace{ID: "acme", Livemode: true}, OmissionReason: webhook.OmitNotRequested,
			Event: &webhook.Event{
				ID: uuid.MustParse("019bc0f4-7a52-7c1e-9d0b-3f6a8e21c5d4"), Type: "contact.created", Version: 1, CreatedAt: at,
				ResourceType: "contact", ResourceID: "c_1", Author: webhook.Author{Kind: "system"},
			},
		},
		Secrets: []webhook.Secret{{Value: example[1]}},
	}, at)

	testkit.AssertEqual(t, "the body", example[3], string(body))
	testkit.AssertEqual(t, "the signature", header.Get("X-Webhook-Signature"), "t="+example[2]+",v1="+exampleDigest)
	p.assertContains(t, "X-Webhook-Signature: "+header.Get("X-Webhook-Signature")+"\n")
}

func TestMigrationExampleSecretLoadsInStandardWebhooks(t *testing.T) {
	secret := regexp.MustCompile(`"secret": "(.+?)"`).FindStringSubmatch(readManualPage(t, "migrating.md").text)[1]
	verifier, err := standardwebhooks.NewWebhook(secret)
	testkit.AssertNoError(t, err)
	acme, receiver := testkit.StartApp(t, testkit.NewSQLiteDatabase(t)).CreateWorkspace("acme"), testkit.NewReceiver(t)
	acme.Subscribe(receiver.URL, M{"secret": secret})
	acme.Publish()
	request := receiver.WaitForRequest(1)
	testkit.AssertNoError(t, verifier.Verify([]byte(request.Text), request.Header))
}

func TestCodeBlocksMatchTranslationAndExampleReceivers(t *testing.T) {
	english := readManualPage(t, "receiving.md").parseBlocks()
	testkit.AssertEqual(t, "the Spanish page's blocks", readManualPage(t, "receiving.es.md").parseBlocks(), english)
	for _, b := range english {
		source, quoted := map[string]string{"js": receivers.Node, "python": receivers.Python}[b.language]
		if quoted && !strings.Contains(source, b.text) {
			t.Errorf("the %s block is not part of the example receiver", b.language)
		}
	}
}

func TestRetrySchedulesMatchBuiltInPolicies(t *testing.T) {
	app := testkit.StartApp(t, testkit.NewSQLiteDatabase(t))
	policies := app.Get("/admin/v1/policies").AssertStatus(http.StatusOK).GetList("data")
	testkit.AssertEqual(t, "built-in policies", len(policies), 3)
	for _, p := range readPages(t, "docs/receiving*.md", "docs/retries.md") {
		for _, policy := range policies {
			var delays []string
			for _, delay := range policy.GetList("delays") {
				delays = append(delays, delay.GetString(""))
			}
			p.assertContains(t, "`"+strings.Join(delays, " ")+"`")
		}
	}
}
