// Package receivers holds the source of a small, runnable receiver in each language. The panel shows them as snippets.
//
// Each reads WEBHOOK_SECRET and PORT (3000), listens on loopback, verifies either format and prints the event.
package receivers

import _ "embed" // for the sources

// The sources.
var (
	//go:embed node/receiver.mjs
	Node string
	//go:embed python/receiver.py
	Python string
	//go:embed go/main.go
	Go string
)
