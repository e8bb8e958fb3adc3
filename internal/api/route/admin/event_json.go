package admin

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/engine/ingest"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

// ParseEvent decodes the JSON of one event, from a request or from an outbox row.
func ParseEvent(body []byte) (*ingest.EventRequest, error) {
	if len(body) > webhook.MaxEventBytes {
		return nil, apperror.NewError(apperror.CodeTooLarge, "An event must be at most %d bytes", webhook.MaxEventBytes)
	}
	var input rest.EventInput
	if err := strictjson.Unmarshal(body, &input); err != nil {
		return nil, err
	}
	request := &ingest.EventRequest{
		WorkspaceID: input.WorkspaceID, Type: input.Type, ID: input.ID, IdempotencyKey: input.IdempotencyKey,
		OrderingKey: input.OrderingKey, Data: input.Data, Changes: input.Changes, CreatedAt: convert.ToTime(input.CreatedAt),
	}
	if input.Resource != nil {
		request.ResourceID, request.ResourceURL = input.Resource.ID, input.Resource.URL
	}
	if author := input.Author; author != nil {
		request.Author = &webhook.Author{Kind: author.Kind, ID: author.ID, Name: author.Name}
		if author.Via != nil {
			request.Author.ViaKind, request.Author.ViaName, request.HasAuthorVia = author.Via.Kind, author.Via.Name, true
		}
	}
	return request, nil
}

// ParseBatch decodes {"events": [...]}.
func ParseBatch(body []byte) ([]*ingest.EventRequest, error) {
	var batch struct {
		Events *eventList `json:"events"`
	}
	err := jsonv2.Unmarshal(strictjson.TrimBOM(body), &batch, jsonv2.RejectUnknownMembers(true))
	switch {
	case err != nil:
		return nil, strictjson.ToValidationError(err)
	case batch.Events == nil:
		return nil, apperror.InvalidField("events", "required", "Required")
	default:
		return *batch.Events, nil
	}
}

type eventList []*ingest.EventRequest

// UnmarshalJSONFrom stops at the first event past the limit, so a huge list of small values allocates nothing.
func (l *eventList) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if token, err := decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '[' {
		return apperror.InvalidField("events", "invalid_type", "Expected an array")
	}
	for decoder.PeekKind() != ']' {
		if len(*l) == webhook.MaxBatchEvents {
			return apperror.NewError(apperror.CodeTooLarge, "A batch must have at most %d events", webhook.MaxBatchEvents)
		}
		body, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		request, err := ParseEvent(body)
		if err != nil {
			return ingest.WithBatchIndex(len(*l), err)
		}
		*l = append(*l, request)
	}
	_, err := decoder.ReadToken()
	return err
}
