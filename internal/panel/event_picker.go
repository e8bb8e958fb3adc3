package panel

import (
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/webhook"
)

// eventPicker is the catalog, grouped for the form's checkboxes.
type eventPicker struct {
	IsWildcardSelected bool
	Groups             []*eventGroup
	UnlistedPatterns   []string // selected patterns without a checkbox, such as a multi-segment prefix
}

// eventGroup holds the event types whose names have the same first segment.
type eventGroup struct {
	Name          string
	PrefixPattern string // the pattern that matches the whole group; empty for a name without a dot
	IsSelected    bool
	Events        []eventOption
}

type eventOption struct {
	catalog.WorkspaceEventType
	IsSelected bool
}

func newEventPicker(eventTypes []catalog.WorkspaceEventType, selectedPatterns []string) eventPicker {
	p := eventPicker{UnlistedPatterns: slices.Clone(selectedPatterns)}
	consumePattern := func(pattern string) bool {
		p.UnlistedPatterns = slices.DeleteFunc(p.UnlistedPatterns, func(other string) bool { return other == pattern })
		return slices.Contains(selectedPatterns, pattern)
	}
	p.IsWildcardSelected = consumePattern("*")
	var group *eventGroup
	for _, eventType := range eventTypes {
		if eventType.Name == webhook.TypeTest {
			continue // test events are sent on request, regardless of the selection
		}
		name, _, hasDot := strings.Cut(eventType.Name, ".")
		if group == nil || group.Name != name || group.PrefixPattern == "" {
			group = &eventGroup{Name: name}
			if hasDot {
				group.PrefixPattern = name + ".*"
				group.IsSelected = consumePattern(group.PrefixPattern)
			}
			p.Groups = append(p.Groups, group)
		}
		group.Events = append(group.Events, eventOption{eventType, consumePattern(eventType.Name)})
	}
	return p
}
