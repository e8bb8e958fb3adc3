package format_test

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/format"
	"github.com/recado-dev/recado/rest"
)

var (
	workspace    = &webhook.Workspace{ID: "acme", Livemode: true}
	minimalEvent = &webhook.Event{
		ID: uuid.MustParse("0d7c3b1e-5a52-4f0e-9c41-7b2a6e8d9f10"), Type: "a.b", Version: 1,
		CreatedAt: time.Unix(1_700_000_000, 0),
		Author:    webhook.Author{Kind: webhook.KindSystem}, Data: []byte(`{}`),
	}
)

// Bodies are built without reflection, and documented by the types of package rest. A round trip compares the two.
func TestBuildBodyMatchesDocumentedType(t *testing.T) {
	const specialText = "\"\\\n\x01<ñ>\u2028😀"
	full := *minimalEvent
	full.ResourceType, full.ResourceID, full.ResourceURL = specialText, specialText, specialText
	full.Author = webhook.Author{
		Kind: webhook.KindMember, ID: specialText, Name: specialText,
		ViaKind: "connected_app", ViaName: specialText,
	}
	full.Changes, full.Data = []byte(`{"stage":{"from":null,"to":1.10}}`), []byte(`{"z":1.10,"a":"<\u00f1>"}`)

	for wireFormat, documented := range map[*format.Format]reflect.Type{
		&format.Notice: reflect.TypeFor[rest.NoticeEnvelope](), &format.Object: reflect.TypeFor[rest.ObjectEnvelope](),
	} {
		for _, event := range []*webhook.Event{minimalEvent, &full} {
			for _, omitted := range []webhook.OmissionReason{"", webhook.OmitMissingScope + specialText} {
				body := wireFormat.BuildBody(format.Envelope{Workspace: workspace, Event: event, OmissionReason: omitted})
				decoded := reflect.New(documented).Interface()
				if err := strictjson.Unmarshal(body, decoded); err != nil {
					t.Fatalf("%s: %v", body, err)
				}
				if again, err := strictjson.Marshal(decoded); err != nil || string(again) != string(body) {
					t.Errorf("built %s\nbut the type gives %s (%v)", body, again, err)
				}
			}
		}
	}

	var notice rest.NoticeEnvelope
	body := format.Notice.BuildBody(format.Envelope{Workspace: workspace, Event: &full})
	if err := json.Unmarshal(body, &notice); err != nil || *notice.Author.Name != specialText {
		t.Errorf("author = %+v, %v", notice.Author, err)
	}
}

func TestNoticeFieldNamesMatchDocumentedType(t *testing.T) {
	expected := strictjson.FieldNames(reflect.TypeFor[rest.NoticeEnvelope]())
	if !slices.Equal(format.NoticeFieldNames, expected) {
		t.Errorf("NoticeFieldNames = %v, expected %v", format.NoticeFieldNames, expected)
	}
}

func TestSignaturesCoverActiveSecretsNewestFirst(t *testing.T) {
	now := time.Unix(1_700_000_000, 0)
	sign := func(secrets ...webhook.Secret) (timestamped, standard string) {
		header, _ := format.NewRegistry("Recado").Formats[0].BuildRequest(format.Message{
			Envelope: format.Envelope{Workspace: workspace, Event: minimalEvent}, Secrets: secrets,
		}, now)
		standard = header["webhook-signature"][0] //nolint:staticcheck // sent in lower case
		return strings.TrimPrefix(header.Get("X-Webhook-Signature"), "t=1700000000"), standard
	}
	newest, older := webhook.Secret{Value: "newest"}, webhook.Secret{Value: "older", ExpiresAt: now.Add(time.Second)}
	first, firstStandard := sign(newest)
	second, secondStandard := sign(older)
	timestamped, standard := sign(newest, webhook.Secret{Value: "expired", ExpiresAt: now}, older)
	if first == second || timestamped != first+second || standard != firstStandard+" "+secondStandard {
		t.Errorf("signatures %q and %q, expected those of the two active secrets in order", timestamped, standard)
	}
}

func TestStandardSignatureUsesOneKeyForGeneratedAndAsymmetricSecrets(t *testing.T) {
	generated := secrets.NewToken(format.SecretPrefix)
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(generated, format.SecretPrefix))
	if err != nil {
		t.Fatal(err)
	}
	// Asymmetric keys cannot be imported, but a database may hold some.
	const private, public = "whsk_c2VjcmV0LW9mLWFub3RoZXI=", "whpk_c2VjcmV0LW9mLWFub3RoZXI="
	for secret, key := range map[string][]byte{generated: decoded, private: []byte(private), public: []byte(public)} {
		header, body := format.NewRegistry("Recado").Formats[0].BuildRequest(format.Message{
			Envelope: format.Envelope{Workspace: workspace, Event: minimalEvent},
			Secrets:  []webhook.Secret{{Value: secret}},
		}, minimalEvent.CreatedAt)
		signer, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			t.Fatal(err)
		}
		expected, err := signer.Sign(minimalEvent.ID.String(), minimalEvent.CreatedAt, body)
		actual := header["webhook-signature"][0] //nolint:staticcheck // sent in lower case
		if err != nil || actual != expected {
			t.Errorf("secret %s: webhook-signature = %q, expected %q (%v)", secret, actual, expected, err)
		}
	}
}

func TestRegistryBrandsAndReservesHeaders(t *testing.T) {
	for name, header := range map[string]string{
		"Recado": "Recado-Signature", "acme  CRM!": "Acme-Crm-Signature", "Señal Útil": "Senal-Util-Signature",
	} {
		registry := format.NewRegistry(name)
		if names := registry.Formats[1].HeaderNames(); !strings.Contains(strings.Join(names, " "), header) {
			t.Errorf("%s has the headers %v, expected %s", name, names, header)
		}
		if !registry.IsReservedHeader(strings.ToLower(header)) || !registry.IsReservedHeader("Webhook-ID") ||
			!registry.IsReservedHeader("transfer-encoding") || registry.IsReservedHeader("Authorization") {
			t.Errorf("%s reserves the wrong headers", name)
		}
	}
}
