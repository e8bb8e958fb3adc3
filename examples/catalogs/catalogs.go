// Package catalogs holds two example catalogs, each ready for recado serve --catalog.
package catalogs

import _ "embed"

// CRM has contacts, leads with changes, appointments and a sensitive health event.
//
//go:embed crm.yaml
var CRM []byte

// Payments has the events of a service that checks payments with a bank, some of them limited to a plan.
//
//go:embed payments.yaml
var Payments []byte
