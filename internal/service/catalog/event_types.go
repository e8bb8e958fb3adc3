package catalog

import (
	"context"
	"encoding/json"
	"math"
	"strings"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/schema"
)

// EventTypePatch changes an event type. In DataSchema and Sample, JSON null clears the stored value.
type EventTypePatch struct {
	Description  *string
	FiresWhen    *string
	Version      *int
	ResourceType *string
	ResourceURL  *string
	ReadScope    *string
	Sensitive    *bool
	Changes      *[]string
	Plans        *[]string
	DataSchema   json.RawMessage
	Sample       json.RawMessage
}

// PutEventType creates or updates an event type.
func (s *Service) PutEventType(ctx context.Context, name string, patch EventTypePatch) (*webhook.EventType, error) {
	var change Change[webhook.EventType]
	err := service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) (err error) {
		change, err = putEventType(tx, name, patch, false)
		return err
	})
	return change.After, err
}

// getEditableEventType returns a stored type, even a deleted one, or an error for a built-in one.
func getEditableEventType(tx *store.Tx, name string) (*webhook.EventType, error) {
	if webhook.IsBuiltInType(name) {
		appErr := apperror.NewError(apperror.CodeConflict, "%s is built in and cannot be changed", name)
		appErr.Issues = []apperror.Issue{{Code: "built_in", Message: appErr.Message}}
		return nil, appErr
	}
	return tx.GetEventType(name)
}

// putEventType applies patch to the stored type or, with shouldReplace, to the defaults.
func putEventType(
	tx *store.Tx, name string, patch EventTypePatch, shouldReplace bool,
) (change Change[webhook.EventType], err error) {
	var validator webhook.Validator
	validator.CheckEventTypeName("name", name)
	if err := validator.Err(); err != nil {
		return change, err
	}
	stored, err := getEditableEventType(tx, name)
	if store.IgnoreNotFound(err) != nil {
		return change, err
	}
	eventType := webhook.NewEventType(name)
	change.Name, change.After = name, eventType
	if stored != nil && !stored.Deleted {
		change.Before = stored
	}
	if change.Before != nil && !shouldReplace {
		*eventType = *stored
	} else if patch.ResourceType != nil {
		eventType.ReadScope = webhook.DefaultReadScope(*patch.ResourceType)
	}
	if err := patch.applyTo(eventType); err != nil {
		return change, err
	}
	// A type that becomes sensitive loses the data of its stored events. Even a deleted type has events.
	if eventType.Sensitive && stored != nil && !stored.Sensitive {
		now, err := tx.GetDatabaseTime()
		if err != nil {
			return change, err
		}
		tx.AddJob(&webhook.Job{Kind: webhook.JobScrubType, EventType: name, CreatedAt: now})
	}
	tx.SaveEventType(eventType)
	return change, nil
}

func (p EventTypePatch) applyTo(eventType *webhook.EventType) error {
	service.SetIfPresent(&eventType.Description, p.Description)
	service.SetIfPresent(&eventType.FiresWhen, p.FiresWhen)
	service.SetIfPresent(&eventType.ResourceURLTemplate, p.ResourceURL)
	service.SetIfPresent(&eventType.Version, p.Version)
	service.SetIfPresent(&eventType.ResourceType, p.ResourceType)
	service.SetIfPresent(&eventType.ReadScope, p.ReadScope)
	service.SetIfPresent(&eventType.Sensitive, p.Sensitive)
	service.SetIfPresent(&eventType.ChangeFieldNames, p.Changes)
	service.SetIfPresent(&eventType.Plans, p.Plans)
	setJSONIfPresent(&eventType.DataSchema, p.DataSchema)
	setJSONIfPresent(&eventType.Sample, p.Sample)

	var validator webhook.Validator
	validator.CheckText("description", eventType.Description, webhook.MaxDescriptionLength)
	validator.CheckText("fires_when", eventType.FiresWhen, webhook.MaxDescriptionLength)
	webhook.CheckRange(&validator, "version", eventType.Version, 1, math.MaxInt32)
	validator.CheckIdentifier("resource_type", eventType.ResourceType)
	validator.CheckText("resource_url", eventType.ResourceURLTemplate, webhook.MaxURLLength)
	if strings.ContainsAny(eventType.BuildResourceURL("1"), "{}") {
		validator.AddIssue("resource_url", "invalid_string", "The only placeholder is {id}")
	}
	validator.CheckIdentifier("read_scope", eventType.ReadScope)
	validator.CheckEach("changes", eventType.ChangeFieldNames, validator.CheckIdentifier)
	validator.CheckEach("plans", eventType.Plans, validator.CheckPlanName)
	if eventType.Sample != nil && eventType.Sample[0] != '{' {
		validator.AddIssue("sample", "invalid_type", "Expected an object")
	}
	err := validator.Err()
	if err == nil && eventType.DataSchema != nil {
		_, err = schema.Compile(eventType.DataSchema)
	}
	return err
}

func setJSONIfPresent(stored *[]byte, patch json.RawMessage) {
	if string(patch) == "null" {
		*stored = nil
	} else if len(patch) > 0 {
		*stored = patch
	}
}

// GetEventType returns one type of the ordinary workspaces.
func (s *Service) GetEventType(ctx context.Context, name string) (*webhook.EventType, error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return nil, err
	}
	if eventType := catalog.GetEventType(name); eventType.ExistsIn(&webhook.Workspace{}) {
		return eventType, nil
	}
	return nil, apperror.NotFound("Event type")
}

// ListEventTypes lists the types of the ordinary workspaces by name.
func (s *Service) ListEventTypes(
	ctx context.Context, q service.PageQuery,
) (page service.Page[*webhook.EventType], err error) {
	catalog, err := s.Cache.GetLatestCatalog(ctx)
	if err != nil {
		return page, err
	}
	return service.SlicePage(q, "types", catalog.ListEventTypes(&webhook.Workspace{}),
		func(eventType *webhook.EventType) string { return eventType.Name })
}

// DeleteEventType deletes a type that no subscription names.
func (s *Service) DeleteEventType(ctx context.Context, name string) error {
	return service.WriteCatalog(ctx, s.Store, func(tx *store.Tx) error {
		eventType, err := getEditableEventType(tx, name)
		if err == nil && eventType.Deleted {
			err = store.ErrNotFound
		}
		if err != nil {
			return service.MapNotFound(err, "Event type")
		}
		if isInUse, err := tx.IsEventTypeInUse(name); err != nil {
			return err
		} else if isInUse {
			return apperror.NewError(apperror.CodeConflict, "A subscription names %s, so it cannot be deleted", name)
		}
		eventType.Deleted = true
		tx.SaveEventType(eventType)
		return nil
	})
}
