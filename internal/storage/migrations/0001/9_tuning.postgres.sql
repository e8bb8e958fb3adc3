-- Which transaction last wrote a counter, so that nodes can ask what changed since their last look.
ALTER TABLE counters ADD COLUMN written_by xid8 NOT NULL DEFAULT pg_current_xact_id();

-- These rows are rewritten all the time: room on the page keeps that out of the indexes.
ALTER TABLE counters SET (fillfactor = 50);
ALTER TABLE health SET (fillfactor = 50);

ALTER TABLE queue SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);

-- Compressing a large event costs more time than writing it.
ALTER TABLE events ALTER COLUMN data SET STORAGE EXTERNAL;

-- A workspace or a subscription that the statistics have not seen is planned as if it had a few rows, and all of them
-- are read for one page. By default that lasts until a tenth of the table has changed.
ALTER TABLE events SET (autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 20000);
ALTER TABLE outcomes SET (autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 20000);
ALTER TABLE attempts SET (autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = 20000);
