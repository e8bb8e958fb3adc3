-- Sign-ins to the panel, and the one-use links that start them.
CREATE TABLE sessions (
    token_hash BYTEA PRIMARY KEY,
    kind TEXT NOT NULL,
    workspace BIGINT NOT NULL, -- 0 for an operator's
    member_id TEXT COLLATE "C" NOT NULL,
    admin_key BYTEA, -- the sealed hash of the key that an operator signed in with
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_member ON sessions (workspace, member_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- For the operator's list of subscriptions in trouble.
CREATE INDEX subscriptions_by_pause ON subscriptions (paused_at) WHERE paused_at IS NOT NULL;
CREATE INDEX health_by_first_failure ON health (failing_since) WHERE failing_since IS NOT NULL;
