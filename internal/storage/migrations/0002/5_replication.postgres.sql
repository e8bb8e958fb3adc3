-- Under a publication, PostgreSQL rejects every UPDATE and DELETE on a table without a primary key.
ALTER TABLE installation ADD COLUMN id BIGINT PRIMARY KEY DEFAULT 1 CHECK (id = 1);
