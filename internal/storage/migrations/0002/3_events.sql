-- Points at which a workspace's acceptance times go backwards, because a clock was wrong.
CREATE TABLE clock_resets (
    workspace BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    previous_time BIGINT NOT NULL,
    reset_at BIGINT NOT NULL,
    PRIMARY KEY (workspace, seq)
) /* WITHOUT ROWID */;

-- Version 1 issued feed cursors without an event id, up to this event number. NULL for a newer workspace.
ALTER TABLE counters ADD COLUMN upgrade_seq BIGINT;
UPDATE counters SET upgrade_seq = seq;

-- Whether the workspace's plan included the type at acceptance; see webhook.PlanCheck.
ALTER TABLE events ADD COLUMN plan_check BIGINT NOT NULL DEFAULT 0;

ALTER TABLE attempts ADD COLUMN redirect_location TEXT NOT NULL DEFAULT '';
