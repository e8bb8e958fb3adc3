-- A version 1 node checks the schema version only when it starts. One that was frozen or disconnected during the
-- migration must not take leases or write afterwards. It is recognized by the settings of its transactions, so other
-- clients, such as psql, are not affected. Each of its writes that matter includes one of these tables.
CREATE FUNCTION recado_reject_version1_write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the database was upgraded from schema version 1; stop this node and run a newer recado';
END $$;

DO $$
DECLARE
    table_name text;
BEGIN
    FOREACH table_name IN ARRAY ARRAY['nodes', 'counters', 'health', 'installation', 'jobs'] LOOP
        EXECUTE format($trigger$
            CREATE TRIGGER reject_version1_write BEFORE INSERT OR UPDATE OR DELETE ON %I FOR EACH STATEMENT
            WHEN (coalesce(current_setting('recado.client_version', true), '') = ''
                AND current_setting('enable_bitmapscan') = 'off'
                AND current_setting('idle_in_transaction_session_timeout') = '4s')
            EXECUTE FUNCTION recado_reject_version1_write()$trigger$, table_name);
    END LOOP;
END $$;
