ALTER TABLE policies ADD COLUMN pause_min_failed_events BIGINT NOT NULL DEFAULT 3;
UPDATE policies SET pause_min_failed_events = 1 WHERE name = 'quick';

ALTER TABLE health ADD COLUMN failed_events TEXT NOT NULL DEFAULT 'null';
ALTER TABLE health ADD COLUMN blocked_for BIGINT NOT NULL DEFAULT 0;
ALTER TABLE health ADD COLUMN retry_after BIGINT;

-- One row: when a node last reported that it could send.
CREATE TABLE uptime (
    id BIGINT PRIMARY KEY,
    alive_at BIGINT NOT NULL
);

-- Intervals in which no node was sending.
CREATE TABLE downtimes (
    started_at BIGINT PRIMARY KEY,
    ended_at BIGINT NOT NULL
);
