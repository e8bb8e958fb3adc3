-- Version 1 overwrote a success when its repeat failed or was skipped.
UPDATE outcomes SET status = 'succeeded', skip_reason = '' WHERE status <> 'succeeded' AND (first_attempt <> 0 OR EXISTS (
    SELECT 1 FROM attempts a /* INDEXED BY attempts_by_event */
    WHERE a.subscription = outcomes.subscription AND a.seq = outcomes.seq AND NOT routine AND a.error = ''
));

-- A delivery that has been queued again has no unsuccessful outcome.
DELETE FROM outcomes WHERE status <> 'succeeded'
    AND EXISTS (SELECT 1 FROM queue q WHERE q.subscription = outcomes.subscription AND q.seq = outcomes.seq AND q.resend = 0);

-- When a delivery became failed or skipped. NULL if it is a test.
ALTER TABLE outcomes ADD COLUMN undelivered_at BIGINT;

-- Version 1 did not store that time, so take an upper bound: the latest of the event's acceptance, the delivery's last
-- attempt and, for a pause or a disable, the subscription's last change.
UPDATE outcomes SET undelivered_at = (
    SELECT max(bound) FROM (
        SELECT e.accepted_at AS bound FROM subscriptions s CROSS JOIN events e
            WHERE s.key = outcomes.subscription AND e.workspace = s.workspace AND e.seq = outcomes.seq
        UNION ALL SELECT a.id / 1000 FROM attempts a /* INDEXED BY attempts_by_event */
            WHERE a.subscription = outcomes.subscription AND a.seq = outcomes.seq AND NOT routine
        UNION ALL SELECT s.updated_at FROM subscriptions s
            WHERE s.key = outcomes.subscription AND outcomes.skip_reason IN ('paused', 'disabled')
    ) bounds
) WHERE status <> 'succeeded'
    AND (SELECT e.type FROM subscriptions s CROSS JOIN events e
        WHERE s.key = outcomes.subscription AND e.workspace = s.workspace AND e.seq = outcomes.seq) <> 'webhook.test';

CREATE INDEX outcomes_undelivered ON outcomes (subscription, undelivered_at) WHERE undelivered_at IS NOT NULL;

-- The last webhook.undelivered_expiring of each subscription.
CREATE TABLE expiry_warnings (
    subscription BIGINT PRIMARY KEY,
    warned_at BIGINT NOT NULL,
    deletes_at BIGINT NOT NULL,
    covered_through BIGINT NOT NULL,
    previous_through BIGINT
);

ALTER TABLE queue ADD COLUMN recovered BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE queue SET recovered = TRUE WHERE generation <> 0 AND version <> 0 AND attempts = 0;

ALTER TABLE jobs ADD COLUMN phase TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN after_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN release_through_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN except_filter_errors BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE jobs SET phase = 'queue_keyed', after_seq = cursor_seq
    WHERE kind = 'recover' AND subscription IN (SELECT key FROM subscriptions WHERE ordered);
CREATE INDEX jobs_ordering_barriers ON jobs (subscription) WHERE phase = 'queue_keyed';
