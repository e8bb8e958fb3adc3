package configcache

import (
	"maps"
	"slices"
	"sync"

	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/internal/webhook/schema"
)

// Catalog is what all workspaces share, at one revision. It is immutable.
type Catalog struct {
	Revision         int64
	eventTypes       map[string]*webhook.EventType
	sortedEventTypes []*webhook.EventType
	schemas          map[string]func() (*schema.Schema, error)
	policies         map[string]*webhook.Policy
	adminKeys        map[string]*webhook.AdminKey // by token hash
}

// loadCatalog reads the revision first, so that the contents are at least that new.
func loadCatalog(r store.Reader) (*Catalog, error) {
	c := &Catalog{
		eventTypes: map[string]*webhook.EventType{}, schemas: map[string]func() (*schema.Schema, error){},
		policies: webhook.BuiltInPolicies(), adminKeys: map[string]*webhook.AdminKey{},
	}
	var err error
	if c.Revision, err = r.GetCatalogRevision(); err != nil {
		return nil, err
	}
	eventTypes, err := r.ListEventTypes()
	if err != nil {
		return nil, err
	}
	for _, eventType := range append(eventTypes, webhook.BuiltInTypes()...) {
		c.eventTypes[eventType.Name] = eventType
		if eventType.DataSchema != nil {
			c.schemas[eventType.Name] = sync.OnceValues(func() (*schema.Schema, error) {
				return schema.Compile(eventType.DataSchema)
			})
		}
	}
	c.sortedEventTypes = sortByName(c.eventTypes)

	policies, err := r.ListPolicies()
	if err != nil {
		return nil, err
	}
	for _, policy := range policies {
		c.policies[policy.Name] = policy
	}
	keys, err := r.ListAdminKeys()
	for _, key := range keys {
		c.adminKeys[string(key.TokenHash)] = key
	}
	return c, err
}

func sortByName[T any](index map[string]T) []T {
	sorted := make([]T, 0, len(index))
	for _, name := range slices.Sorted(maps.Keys(index)) {
		sorted = append(sorted, index[name])
	}
	return sorted
}

// GetEventType returns the type of a stored event, even if it has been deleted since. For a name that this revision
// does not have, it returns a deleted, sensitive placeholder, so that nobody may read the data.
func (c *Catalog) GetEventType(name string) *webhook.EventType {
	if eventType := c.eventTypes[name]; eventType != nil {
		return eventType
	}
	return &webhook.EventType{Name: name, Sensitive: true, Deleted: true}
}

// ListEventTypes returns the types that exist in a workspace, whatever its plan, by name.
func (c *Catalog) ListEventTypes(workspace *webhook.Workspace) []*webhook.EventType {
	return slices.DeleteFunc(slices.Clone(c.sortedEventTypes), func(t *webhook.EventType) bool {
		return !t.ExistsIn(workspace)
	})
}

// ValidateData enforces a type's schema, if it has one.
func (c *Catalog) ValidateData(name string, data []byte) error {
	compile := c.schemas[name]
	if compile == nil {
		return nil
	}
	compiled, err := compile()
	if err != nil {
		return err
	}
	return compiled.Check(data)
}

// FindPolicy finds a policy, or returns nil.
func (c *Catalog) FindPolicy(name string) *webhook.Policy { return c.policies[name] }

// ListPolicies returns all policies by name.
func (c *Catalog) ListPolicies() []*webhook.Policy { return sortByName(c.policies) }

// FindAdminKey finds the stored admin key whose token has that hash, or returns nil.
func (c *Catalog) FindAdminKey(hash []byte) *webhook.AdminKey { return c.adminKeys[string(hash)] }
