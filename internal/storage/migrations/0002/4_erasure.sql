-- The last erasure of each resource, for outbox rows that were written before it and are drained after it.
CREATE TABLE erasures (
    workspace BIGINT NOT NULL,
    resource BYTEA NOT NULL, -- a keyed hash of its type and id
    erased_at BIGINT NOT NULL, -- by the database's clock
    corrected_at BIGINT, -- when erased_at was first seen to be in the future
    PRIMARY KEY (workspace, resource)
) /* WITHOUT ROWID */;
CREATE INDEX erasures_by_time ON erasures (erased_at) WHERE corrected_at IS NULL;

-- Version 1 kept the data of events whose type was made sensitive after they were accepted.
ALTER TABLE jobs ADD COLUMN event_type TEXT NOT NULL DEFAULT '';
INSERT INTO jobs (workspace, subscription, kind, generation, reason, statuses, resource_type, resource_id, cursor_seq, through_seq, created_at, event_type)
    SELECT 0, 0, 'scrub_type', 0, '', 'null', '', '', 0, 0, 0, name FROM event_types WHERE sensitive;
