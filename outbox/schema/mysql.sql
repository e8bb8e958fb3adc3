-- Recado's outbox, for MySQL 8.0.13 or MariaDB 10.6 or later. Insert only the column event.
CREATE TABLE IF NOT EXISTS recado_outbox (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    event LONGTEXT NOT NULL, -- not JSON, which reorders keys
    nonce CHAR(36) CHARACTER SET ascii NOT NULL DEFAULT (UUID()), -- fixes the id of the event, so that a row read twice is one event
    created_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)), -- in UTC, whatever the time zone of the session
    error TEXT, -- why the row was rejected. Set it to NULL to retry
    bytes BIGINT AS (LENGTH(event)) STORED,
    refused BOOLEAN AS (error IS NOT NULL) STORED,
    INDEX recado_outbox_state (refused, id)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
