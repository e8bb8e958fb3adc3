package webhook

import (
	"cmp"
)

// Erasure is a request to remove one resource's data from the events accepted so far.
type Erasure struct {
	ResourceType string
	ResourceID   string
	ThroughSeq   int64 // the last sequence number that it covers
}

// ApplyErasures returns an erased copy of the event if one of erasures covers it, and otherwise e.
func (e *Event) ApplyErasures(erasures []Erasure) *Event {
	for _, erasure := range erasures {
		if e.Seq <= erasure.ThroughSeq && e.ResourceID == erasure.ResourceID && e.ResourceType == erasure.ResourceType {
			return e.ErasedCopy()
		}
	}
	return e
}

// ErasedCopy returns a copy of the event without its data and its author's name.
func (e *Event) ErasedCopy() *Event {
	erased := *e
	erased.Data, erased.Author.Name = nil, ""
	erased.Erased, erased.OmissionReason = true, cmp.Or(e.OmissionReason, OmitErased)
	return &erased
}
