package store

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// growthLimits says what bounds the size of each table that has no expiry.
var growthLimits = map[string]string{
	"installation": "one row", "leases": "one row for each shard and singleton", "nodes": "live nodes delete expired ones",
	"event_types": "configuration", "policies": "configuration", "admin_keys": "configuration",
	"workspaces": "configuration",
	"members":    "configuration", "api_keys": "configuration", "subscriptions": "configuration",
	"counters": "one row for each workspace", "health": "one row for each subscription",
	"queue": "pending work", "jobs": "pending work", "notices": "pending work",
	"events": "DeleteEvents", "outcomes": "DeleteEvents", "attempts": "DeleteEvents", "rollups": "DeleteRollups",
	"uptime": "one row", "downtimes": "AddDowntime", "clock_resets": "DeleteUnusedClockResets",
	"expiry_warnings": "one row for each subscription", "erasures": "one row for each erased resource",
}

// purgedSeparately says what deletes a deleted workspace's rows from the tables that the purges do not list.
var purgedSeparately = map[string]string{
	"subscriptions": "DeleteSubscription", "health": "DeleteSubscription", "counters": "DeleteWorkspaceState",
	"jobs": "each is deleted when it finishes",
}

func TestTablesAreBoundedAndPurgedWithTheirWorkspace(t *testing.T) {
	files, _ := filepath.Glob("../migrations/*/*.sql")
	var schema strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		schema.Write(text)
	}
	tables := regexp.MustCompile(`(?s)CREATE TABLE (\w+) \((.*?)\n\)`).FindAllStringSubmatch(schema.String(), -1)
	if len(tables) < len(growthLimits) || len(tables) != strings.Count(schema.String(), "CREATE TABLE") {
		t.Fatalf("found only %d tables", len(tables))
	}
	listed := slices.Concat(workspaceTables, subscriptionTables)
	ownerColumn := regexp.MustCompile(`(?m)^\s*(workspace|subscription) `)
	for _, table := range tables {
		name, columns := table[1], table[2]
		i := slices.IndexFunc(listed, func(o ownedTable) bool { return o.name == name })
		if i < 0 && ownerColumn.MatchString(columns) && purgedSeparately[name] == "" {
			t.Errorf("%s outlives its workspace: add it to workspaceTables or subscriptionTables", name)
		}
		expires := i >= 0 && i < len(workspaceTables) && listed[i].expiryCondition != ""
		if !expires && growthLimits[name] == "" {
			t.Errorf("%s is unbounded: give it an expiry in workspaceTables, or add it to growthLimits", name)
		}
	}
}
