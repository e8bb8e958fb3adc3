CREATE TABLE events (
    workspace BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    id BYTEA NOT NULL,
    type TEXT NOT NULL,
    version BIGINT NOT NULL,
    accepted_at BIGINT NOT NULL,
    created_at BIGINT,
    resource_type TEXT NOT NULL,
    resource_id TEXT COLLATE "C" NOT NULL,
    resource_url TEXT NOT NULL,
    author_kind TEXT NOT NULL,
    author_id TEXT NOT NULL,
    author_name TEXT NOT NULL,
    via_kind TEXT NOT NULL,
    via_name TEXT NOT NULL,
    withheld TEXT NOT NULL,
    erased BOOLEAN NOT NULL,
    ordering_key TEXT NOT NULL,
    idempotency_key TEXT COLLATE "C" NOT NULL,
    digest BYTEA,
    queued BIGINT NOT NULL,
    changes BYTEA,
    data BYTEA, -- last, so that reading the other columns does not follow it across pages
    PRIMARY KEY (workspace, seq)
);
-- The id leads: those that we make grow with time, so all workspaces append to one page.
CREATE UNIQUE INDEX events_by_id ON events (id, workspace);
CREATE UNIQUE INDEX events_by_idempotency_key ON events (workspace, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX events_by_resource ON events (workspace, resource_id, seq) WHERE resource_id <> '';

-- Attempts still to be made. Finished work leaves it, so it is as small as the backlog.
CREATE TABLE queue (
    subscription BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    resend BIGINT NOT NULL,
    workspace BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    ordering_key TEXT COLLATE "C" NOT NULL,
    redelivery_of BIGINT NOT NULL,
    size BIGINT NOT NULL,
    PRIMARY KEY (subscription, seq, resend)
) /* WITHOUT ROWID */;
CREATE INDEX queue_by_due_time ON queue (subscription, generation, due_at, seq);
CREATE INDEX queue_by_ordering_key ON queue (subscription, generation, ordering_key, due_at, seq) WHERE ordering_key <> '';

-- How deliveries ended. A row of the queue for the same event takes precedence.
CREATE TABLE outcomes (
    subscription BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    status TEXT NOT NULL,
    skip_reason TEXT NOT NULL,
    first_attempt BIGINT NOT NULL,
    PRIMARY KEY (subscription, seq)
) /* WITHOUT ROWID */;
CREATE INDEX outcomes_unsuccessful ON outcomes (subscription, status, seq) WHERE status <> 'succeeded';

CREATE TABLE attempts (
    subscription BIGINT NOT NULL,
    id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    number BIGINT NOT NULL,
    status_code BIGINT NOT NULL,
    error TEXT NOT NULL,
    latency BIGINT NOT NULL,
    format TEXT NOT NULL,
    omitted TEXT NOT NULL,
    redelivery_of BIGINT NOT NULL,
    routine BOOLEAN NOT NULL,
    excerpt TEXT NOT NULL,
    PRIMARY KEY (subscription, id)
) /* WITHOUT ROWID */;
-- A routine attempt is found through outcomes.first_attempt instead.
CREATE INDEX attempts_by_event ON attempts (subscription, seq) WHERE NOT routine;
CREATE INDEX attempts_failed ON attempts (subscription, id) WHERE error <> '';

CREATE TABLE health (
    subscription BIGINT PRIMARY KEY,
    failures BIGINT NOT NULL,
    failed_deliveries BIGINT NOT NULL,
    failing_since BIGINT,
    warned BOOLEAN NOT NULL,
    owner_warned BOOLEAN NOT NULL,
    last_attempt BIGINT NOT NULL,
    last_status BIGINT NOT NULL,
    last_error TEXT NOT NULL,
    erased BIGINT NOT NULL,
    minute_start BIGINT,
    minute_succeeded BIGINT NOT NULL,
    minute_failed BIGINT NOT NULL,
    minute_latency_sum BIGINT NOT NULL,
    minute_latency_max BIGINT NOT NULL
);

CREATE TABLE rollups (
    subscription BIGINT NOT NULL,
    span BIGINT NOT NULL, -- a minute or an hour
    start BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    latency_sum BIGINT NOT NULL,
    latency_max BIGINT NOT NULL,
    PRIMARY KEY (subscription, span, start)
) /* WITHOUT ROWID */;
