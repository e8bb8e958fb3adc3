package ingest

var (
	BuildEvent      = (*EventRequest).buildEvent
	ValidateChanges = validateChanges
)
