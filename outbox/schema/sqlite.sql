-- Recado's outbox, for SQLite. Insert only the column event.
CREATE TABLE IF NOT EXISTS recado_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    nonce TEXT NOT NULL DEFAULT (hex(randomblob(16))), -- fixes the event's id, so that a row read twice is one event
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    error TEXT, -- why the row was rejected. Set it to NULL to retry
    event TEXT NOT NULL -- last, so that reading the other columns does not follow it across pages
);
CREATE INDEX IF NOT EXISTS recado_outbox_waiting ON recado_outbox (id) WHERE error IS NULL;
CREATE INDEX IF NOT EXISTS recado_outbox_refused ON recado_outbox (id) WHERE error IS NOT NULL;
