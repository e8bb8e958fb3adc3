package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"time"

	"github.com/jackc/pgx/v5"
)

func (b *bench) runVariants() {
	b.forEachStore(func(store string) {
		base := b.measureSender(store, load{}, receiverOptions{}, newDefaultSettings(1)).rate
		printRate := func(name string, rate float64) { printRow(name, "%6.0f/s  %.2f of plain", rate, rate/base) }
		printRate("plain", base)
		for _, variant := range []struct {
			name         string
			load         load
			options      receiverOptions
			subscription object
		}{
			{name: "batches of 100", load: load{batchSize: 100, publisherCount: 8}},
			{name: "100 B events", load: load{eventBytes: 100}},
			{name: "100 KB events", load: load{eventBytes: 100_000, duration: b.duration / 2}},
			{name: "random keys and resources", load: load{randomKeys: true}},
			{name: "a schema", load: load{eventType: schemaType}},
			{name: "the object format", subscription: object{"format": "object"}},
			{name: "a filter", subscription: object{"filter": `event.data.n >= 0 && event.type.startsWith("bench.")`}},
			{name: "ordered, 1,000 keys", load: load{resourceCount: 1000}, subscription: object{"ordered": true}},
			{
				name: "ordered, one key", subscription: object{"ordered": true},
				load: load{resourceCount: 1, publisherCount: 1, duration: b.duration / 2},
			},
			{
				name: "every first attempt fails", subscription: object{"policy": "short_delay"},
				options: receiverOptions{failFirst: true},
			},
		} {
			b.runRow(variant.name, func() {
				printRate(variant.name, b.measureSender(store, variant.load, variant.options, []object{variant.subscription}).rate)
			})
		}
		count := int(base * b.duration.Seconds())
		const outboxRow, feedRow = "a PostgreSQL outbox", "reading the feed"
		if b.postgres != nil {
			b.runRow(outboxRow, func() { printRate(outboxRow, b.measureOutboxRate(store, count)) })
		}
		// The cap keeps the requests within one API key's burst limit.
		b.runRow(feedRow, func() { printRate(feedRow, b.measureFeedRate(store, min(count, 80_000))) })
	})
}

// measureOutboxRate commits count rows at once, and returns the deliveries per second up to the last receipt.
func (b *bench) measureOutboxRate(store string, count int) float64 {
	outbox := b.newDatabase(postgres).URL
	target := b.newReceiver(receiverOptions{})
	conn := must(pgx.Connect(b.ctx, outbox))
	defer conn.Close(b.ctx)
	must(conn.Exec(b.ctx, string(must(exec.CommandContext(b.ctx, b.binary, "outbox", "schema", postgres).Output()))))
	b.startFreshServer(store, "--outbox="+outbox).addWorkspaces(load{}, target, nil)

	var l load
	fields := buildPadding(1024)
	must(conn.CopyFrom(b.ctx, pgx.Identifier{"recado_outbox"}, []string{"event"},
		pgx.CopyFromSlice(count, func(n int) ([]any, error) {
			return []any{string(l.appendEvent(nil, n, fields))}, nil
		})))
	return b.timeDeliveries(target, 1, func() { target.published.Store(int64(count)) })
}

// measureFeedRate reads count events with their data through one cursor, and returns the events per second.
func (b *bench) measureFeedRate(store string, count int) float64 {
	s := b.startFreshServer(store)
	target := b.newReceiver(receiverOptions{})
	reader := s.addWorkspaces(load{}, target)[0]
	panicOnError(b.publish(load{eventCount: count, batchSize: 500, publisherCount: 2}, target, s))
	started := time.Now()
	cursor := ""
	for read := 0; read < count; {
		page := s.call(reader.key, http.MethodGet, "/api/v1/events?limit=200&include_data=true&cursor="+cursor, nil)
		events := bytes.Count(page, []byte(`"n":`))
		read += events
		if events == 0 || read > count {
			panicOnError(fmt.Errorf("the feed gave %d of %d events", read, count))
		}
		var meta struct {
			Pagination struct {
				NextCursor string `json:"next_cursor"`
			}
		}
		panicOnError(json.Unmarshal(page[bytes.LastIndex(page, []byte(`{"pagination"`)):len(page)-1], &meta))
		cursor = meta.Pagination.NextCursor
	}
	return float64(count) / time.Since(started).Seconds()
}
